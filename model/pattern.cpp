#include "model/pattern.h"

#include <fnmatch.h>

#include <string>

#include "model/call.h"
#include "model/text.h"

namespace opvet {
namespace {

bool matches_python(std::string glob, const std::string& name) {
  if (fnmatch(glob.c_str(), name.c_str(), 0) == 0) return true;
  const std::size_t below = glob.find(".*:");
  return below != std::string::npos && fnmatch(glob.erase(below, 2).c_str(), name.c_str(), 0) == 0;
}

}  // namespace

bool matches(std::string_view pattern, std::string_view op) {
  if (is_python_name(op)) return matches_python(std::string(trim(pattern)), std::string(op));
  // `mylib:*` has always matched `mylib::op`, and still does.
  std::string glob = pattern.find("::") == std::string_view::npos && !pattern.starts_with("torch.ops.")
                         ? std::string(trim(pattern))
                         : canonical_operator_name(pattern);
  if (trim(pattern).ends_with(".default") && !glob.ends_with(".default")) glob += ".default";
  const std::size_t dot = op.find('.');
  const std::string base(op.substr(0, dot));
  const std::string full = dot == std::string_view::npos ? base + ".default" : std::string(op);
  return fnmatch(glob.c_str(), full.c_str(), 0) == 0 || fnmatch(glob.c_str(), base.c_str(), 0) == 0;
}

}  // namespace opvet
