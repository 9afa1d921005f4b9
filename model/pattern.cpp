#include "model/pattern.h"

#include <fnmatch.h>

#include <string>

#include "model/call.h"
#include "model/text.h"

namespace opvet {

bool matches(std::string_view pattern, std::string_view op) {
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
