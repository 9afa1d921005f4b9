// Puts a script together from the parts in scripts/, whose `__init__.py` says how they are written.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "model/embedded_file.h"
#include "model/text.h"
#include "reports/printable.h"
#include "reports/reproducer.h"
#include "reports/script_call.h"

namespace opvet {

std::span<const EmbeddedFile> script_parts();

namespace {

using Lines = std::vector<std::string>;

constexpr std::int64_t kMostElementsFirst = 200;
constexpr auto kPreloading = std::to_array<const char*>(
    {"# Run it with the sanitizer preloaded, where CXX is the compiler that built the library:",
     R"sh(# LD_PRELOAD="$($CXX -print-file-name=libasan.so) $($CXX -print-file-name=libstdc++.so)" ASAN_OPTIONS=detect_leaks=0)sh"});

Lines split(std::string_view text, std::string_view separator) {
  Lines pieces;
  for (std::size_t end = 0; !text.empty();
       text.remove_prefix(std::min(end + separator.size(), text.size()))) {
    end = std::min(text.find(separator), text.size());
    pieces.emplace_back(text.substr(0, end));
  }
  return pieces;
}

/// The names in Python code as ruff formats it, but for attributes and the words of strings and comments.
Lines names_in(std::string_view code) {
  Lines names;
  bool in_string = false;
  int braces = 0;  // Within a string.
  for (std::size_t at = 0; at < code.size();) {
    std::size_t end = at;
    while (end < code.size() && is_name_character(code[end])) ++end;
    if (end > at && (at == 0 || code[at - 1] != '.') && (!in_string || braces > 0))
      names.emplace_back(code.substr(at, end - at));
    const char next = end < code.size() ? code[end] : ' ';
    if (next == '"') in_string = !in_string;
    if (in_string && (next == '{' || next == '}')) braces += next == '{' ? 1 : -1;
    at = (next == '#' && !in_string ? std::min(code.find('\n', end), code.size()) : end) + 1;
  }
  return names;
}

std::string without_pragmas(std::string_view code) {
  Lines lines = split(code, "\n");
  for (std::string& line : lines) line.resize(std::min(line.find("  # type: ignore"), line.size()));
  return fmt::to_string(fmt::join(lines, "\n"));
}

struct Library {
  std::map<std::string, std::string> definitions;
  std::map<std::string, std::string> imports;  ///< By the name that each binds.

  Library() {
    for (const EmbeddedFile& file : script_parts()) {
      for (const std::string& block : split(file.text, "\n\n\n")) {
        if (block.starts_with("def ") || block.starts_with("class ")) {
          definitions[names_in(block).at(1)] = without_pragmas(trim(block));
        } else {
          for (const std::string& line : split(block, "\n")) add_import(line);
        }
      }
    }
  }

  void add_import(const std::string& line) {
    if (line.starts_with("import ")) imports[names_in(line).at(1)] = line;
    if (!line.starts_with("from ") || line.starts_with("from .")) return;
    const std::size_t names = line.find(" import ") + std::string_view(" import ").size();
    for (const std::string& name : names_in(line.substr(names))) imports[name] = line.substr(0, names) + name;
  }
};

std::string function_of_rule(Rule rule) {
  std::string name(name_of(rule));
  std::ranges::replace_if(name, [](char c) { return c == '/' || c == '-'; }, '_');
  return name;
}

/// The function that shows the fault. Most rules have one of their own name.
std::string method_of(const Finding& finding, const Environment& environment) {
  const bool in_backward = finding.part == CodePart::Backward;
  const bool in_forward_ad = finding.part == CodePart::ForwardFormula;
  const std::string& concerns = finding.concerns;
  if (finding.check == "declared") return "same_forms";
  switch (finding.rule) {
    case Rule::DtypeDeclared:
    case Rule::DtypePromotion: return "same_forms";
    case Rule::DtypeBackend: return "backend_result";
    case Rule::MetaMissing:
    case Rule::MetaAccepts: return "meta_raises";
    case Rule::RuntimeTimeout: return "runtime_crash";
    case Rule::AutogradWrong: return in_forward_ad ? "wrong_tangent" : "autograd_wrong";
    case Rule::AutogradSecond:
      return concerns.starts_with("grad of ") ? "second_in_gradient" : "autograd_second";
    case Rule::LayoutBounds: return environment.triton_interpreter ? "kernel_overruns" : "layout_bounds";
    case Rule::LayoutStrided:
      if (concerns.starts_with("grad of ")) return "layout_of_gradient";
      if (in_forward_ad) return "autograd_raises";
      return in_backward ? "layout_in_backward" : "layout_strided";
    case Rule::TransformVmap:
      if (in_forward_ad) return "vmap_over_tangents";
      return in_backward ? "vmap_over_backward" : "transform_vmap";
    // Only AOTAutograd makes a functional form of an operator outside ATen.
    case Rule::TransformFunctionalize:
      return finding.op.starts_with("aten::") || !concerns.empty() ? "transform_functionalize"
                                                                   : "transform_compile";
    case Rule::TransformSymbolic:
      if (concerns.starts_with("output")) return "wrong_at_other_sizes";
      return concerns.starts_with("pinned") ? "pins_a_size" : "transform_compile";
    case Rule::TransformCompile: return concerns == "fake" ? "fake_differs" : "transform_compile";
    case Rule::StateNondeterministic:
      return concerns == "seed" ? "is_random_unsaid" : "state_nondeterministic";
    case Rule::StateHistory:
      if (concerns == "stale") return "remembers_arguments";
      if (concerns == "backward") return "mixes_up_graphs";
      return concerns == "earlier calls" ? "depends_on_earlier_calls" : "reuses_memory";
    default: return function_of_rule(finding.rule);
  }
}

/// For each name that `given.pyi` leaves to the check or the host, the function that takes it.
std::map<std::string, std::string> choices_of(const Finding& finding, const Environment& environment) {
  static const std::map<std::string, std::string> kRuns = {{"mode", "in_mode"},
                                                           {"backward", "in_backward"},
                                                           {"forward-ad", "in_forward_ad"},
                                                           {"double-backward", "in_double_backward"},
                                                           {"forward", "in_forward"}};
  static const std::map<std::string, std::string> kDeaths = {{"meta", "inferred"},
                                                             {"second", "autograd_second"},
                                                             {"vmap", "transform_vmap"},
                                                             {"compile", "transform_compile"},
                                                             {"symbolic", "transform_compile"},
                                                             {"functionalize", "transform_functionalize"},
                                                             {"batched-derivatives", "vmap_over_backward"},
                                                             {"decomposition", "transform_decomposition"}};
  const bool is_composite = kRuns.contains(finding.check);
  std::string inferred = finding.op.starts_with("aten::") ? "on_libtorchs_meta" : "on_meta_tensors";
  if (environment.host != "native") inferred = "on_fake_tensors";
  std::string dies = is_composite ? "with_subclass" : "forward_and_derivatives";
  if (kDeaths.contains(finding.check)) dies = kDeaths.at(finding.check);
  return {{"observe", finding.part == CodePart::Backward ? "gradients" : "results"},
          {"wrapped_run", is_composite ? kRuns.at(finding.check) : "in_forward"},
          {"inferred", inferred},
          {"what_dies", dies == "inferred" ? inferred : dies}};
}

std::string renamed(std::string code, const std::map<std::string, std::string>& choices) {
  for (const auto& [name, chosen] : choices) {
    for (const std::string_view end : {"(", ")", ","}) {
      for (std::size_t at = 0; (at = code.find(name + std::string(end), at)) != std::string::npos;)
        code.replace(at, name.size(), chosen);
    }
  }
  return code;
}

/// A function of the library, and all that it needs.
struct Closure {
  std::map<std::string, std::string> choices;
  Lines names;
  Lines definitions;  ///< Each after those that it names.
  std::set<std::string> imports = {"import sys", "import torch"};

  void add(const std::string& name) {
    static const Library kLibrary;
    if (has(names, name)) return;
    names.push_back(name);
    if (kLibrary.imports.contains(name)) imports.insert(kLibrary.imports.at(name));
    if (!kLibrary.definitions.contains(name)) return;
    std::string definition = renamed(kLibrary.definitions.at(name), choices);
    for (const std::string& inner : names_in(definition)) add(inner);
    definitions.push_back(std::move(definition));
  }
};

}  // namespace

Lines script_reproducer(const Finding& finding, const Environment& environment) {
  if (!is_known(finding.rule)) return {"raise SystemExit(\"a later opvet writes the script of this rule\")"};
  const std::string method = method_of(finding, environment);
  Closure closure{choices_of(finding, environment)};
  closure.add("flat");
  closure.add(method);
  const std::string main = closure.definitions.back();
  closure.definitions.pop_back();
  const std::string helpers = fmt::format("\n# Helpers\n{}", fmt::join(closure.definitions, "\n\n"));
  const ScriptCall call = script_call(finding, environment, closure.names, main + helpers);
  Lines early = call.tensors;
  early.insert(early.begin(), "");
  // A wall of numbers would hide the rest.
  const Lines late = element_count(finding.call) > kMostElementsFirst ? std::exchange(early, {}) : Lines();

  Lines imports(closure.imports.begin(), closure.imports.end());
  std::ranges::stable_partition(imports, [](const std::string& line) { return line.starts_with("import "); });
  Lines lines = {fmt::format("# {}", name_of(finding.rule)),
                 "# This fails while the fault is there:", "# " + printable(finding.message)};
  if (finding.message.find("AddressSanitizer") != std::string::npos)
    lines.insert(lines.end(), kPreloading.begin(), kPreloading.end());
  for (const Lines& block : {imports, call.head, early, split("\n" + main, "\n"), split(helpers, "\n"), late,
                             Lines{"", fmt::format("sys.exit({}())", method)}})
    lines.insert(lines.end(), block.begin(), block.end());
  return lines;
}

}  // namespace opvet
