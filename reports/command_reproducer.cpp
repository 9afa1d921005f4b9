#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "model/call_json.h"
#include "reports/printable.h"
#include "reports/reproducer.h"

namespace opvet {
namespace {

/// One word for a POSIX shell, on one line.
std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string word;
  if (printable(text) != text) {
    for (const char c : text) word += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    return "\"$(printf '" + word + "')\"";
  }
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return "'" + word + "'";
}

}  // namespace

std::string_view rules_to_select(const Finding& finding) {
  return name_of(finding.rule).starts_with("runtime/") ? "all" : name_of(finding.rule);
}

std::vector<std::string> command_reproducer(const Finding& finding, const Environment& environment) {
  std::string command =
      fmt::format("  {} check --no-config --calls /dev/stdin --select {}",
                  environment.host == "python" ? "python -m opvet" : "opvet", rules_to_select(finding));
  const auto add = [&](std::string_view flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) command += fmt::format(" {} {}", flag, shell_word(value));
  };
  add("--load", environment.libraries);
  add("--import", environment.imports);
  add("--spec", environment.specs);
  if (environment.device != Environment{}.device) add("--device", {environment.device});
  if (environment.seed != Environment{}.seed) add("--seed", {std::to_string(environment.seed)});
  if (environment.triton_interpreter) command += " --triton-interpreter";
  if (!environment.variants) command += " --no-variants";
  const std::string line = to_json(finding.call).dump(-1, ' ', true, Json::error_handler_t::replace);
  return {"printf '%s\\n' " + shell_word(line) + " |", command};
}

}  // namespace opvet
