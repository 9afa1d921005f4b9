#include "reports/script_call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "model/text.h"
#include "reports/call_code.h"

namespace opvet {
namespace {

using Lines = std::vector<std::string>;

std::string literal(const Value& value) { return literal_of(value, Language::Python); }

/// A report may come from anywhere, so only what is plainly a name is written as one.
bool is_plain_name(std::string_view text) {
  static const Lines kKeywords = {"and",      "as",       "assert", "async", "await",  "break",  "class",
                                  "continue", "def",      "del",    "elif",  "else",   "except", "finally",
                                  "for",      "from",     "global", "if",    "import", "in",     "is",
                                  "lambda",   "nonlocal", "not",    "or",    "pass",   "raise",  "return",
                                  "try",      "while",    "with",   "yield", "None",   "True",   "False"};
  return !text.empty() && std::ranges::all_of(text, is_name_character) && (text[0] < '0' || text[0] > '9') &&
         !has(kKeywords, text);
}

std::string attributes_of(std::string object, std::string_view path) {
  for (std::size_t dot = 0; !path.empty(); path.remove_prefix(std::min(dot + 1, path.size()))) {
    dot = std::min(path.find('.'), path.size());
    const std::string name(path.substr(0, dot));
    object = is_plain_name(name) ? fmt::format("{}.{}", object, name)
                                 : fmt::format("getattr({}, {})", object, literal(name));
  }
  return object;
}

/// For `namespace::name.overload` or `module:name`.
std::string expression_for(std::string_view name) {
  const std::string space(namespace_of(name));
  const std::string_view rest = name.substr(name.rfind(':') + 1);
  if (is_python_name(name)) return attributes_of(fmt::format("sys.modules[{}]", literal(space)), rest);
  return attributes_of("torch.ops", fmt::format("{}.{}{}", space, rest,
                                                rest.find('.') == std::string::npos ? ".default" : ""));
}

/// `fc.weight` of `self.fc.weight`.
std::string path_in_module(const std::string& name) { return name.substr(name.find('.') + 1); }

/// One tensor of the call.
struct Input {
  std::string argument;
  std::string name;  ///< With its place in a list.
  bool is_marked = false;
  bool is_inexact = false;
};

class CallWriter {
 public:
  CallWriter(const Finding& finding, const Environment& environment)
      : finding_(finding), environment_(environment), call_(finding.call) {
    for (std::size_t i = 0; i < call_.args.size(); ++i) add_inputs(parameter(i), call_.args[i]);
    for (auto& [name, value] : call_.kwargs) add_inputs(name, value);
    code_ = code_of(call_, Language::Python, call_.context.seed.value_or(environment.seed));
    for (const std::string& name : finding.recipe.held) add_held(name);
  }

  std::map<std::string, std::string> constants() const {
    const Recipe& recipe = finding_.recipe;
    const bool is_death = name_of(finding_.rule).starts_with("runtime/");
    List later;
    const ChoiceGrid& grid = finding_.choices;
    for (std::size_t i = 0;
         !grid.failing.empty() && i < std::min(grid.tensors.size(), grid.failing[0].size()); ++i) {
      if (std::ranges::count(inputs_, grid.tensors[i], &Input::name) == 0)
        later.emplace_back(grid.failing[0][i] == '1');
    }
    return {{"REFERENCE", recipe.reference.empty() ? "None" : expression_for(recipe.reference)},
            {"CONCERNS", literal(finding_.concerns)},
            {"DEVICE", literal(environment_.device)},
            {"GRAD", names([&](const Input& one) { return is_differentiated(one); })},
            {"WRITTEN", names([&](const Input& one) { return has(recipe.written, one.argument); })},
            {"CONCERNED", names([&](const Input& one) { return one.argument == finding_.concerns; })},
            {"BATCHED", names([&](const Input& one) {
               return is_death || mentions(finding_.message, {"`" + one.name + "`"});
             })},
            {"WRAPPED", names([&](const Input& one) { return is_death || has(finding_.wrapped, one.name); })},
            {"WRAPPED_LATER", is_death ? "[True] * 99" : list_of(later)},
            {"FORMS", list_of(List(recipe.forms.begin(), recipe.forms.end()))},
            {"SUMS", list_of(List(recipe.sums.begin(), recipe.sums.end()))}};
  }

  Lines tensors() const {
    Lines lines = {"def tensors():"};
    for (const std::string& statement : code_.statements) lines.push_back("    " + statement);
    Lines entries;
    for (const Input& input : inputs_)
      entries.push_back(fmt::format("{}: t{}", literal(input.name), entries.size()));
    lines.push_back(fmt::format("    return {{{}}}", fmt::join(entries, ", ")));
    return lines;
  }

  Lines call(std::string_view body) const {
    Lines parameters;
    Lines statements;
    Lines returned = {""};
    for (const Input& input : inputs_) {
      const std::string& variable = parameters.emplace_back(fmt::format("t{}", parameters.size()));
      if (!has(finding_.recipe.written, input.argument)) continue;
      returned.push_back(variable);
      if (is_differentiated(input)) statements.push_back(fmt::format("{0} = {0}.clone()", variable));
    }
    const bool takes_device = mentions(body, {"t, device=", "there(), device="});
    const std::optional<Dtype> lower = call_.context.autocast;
    const bool takes_op = mentions(body, {", op="});
    if (takes_op) parameters.emplace_back("op=OP");
    if (lower || mentions(body, {", autocast="})) parameters.emplace_back("autocast=True");
    if (takes_device) parameters.emplace_back(R"(device="cpu")");
    returned.front() = invocation(takes_op ? "op" : "OP", takes_device);
    if (lower)
      statements.push_back(
          fmt::format(R"(with torch.autocast("cpu", {}, enabled=autocast):)", literal(*lower)));
    statements.push_back(fmt::format("{}return flat({})", lower ? "    " : "", fmt::join(returned, ", ")));
    Lines lines = {fmt::format("def call({}):", fmt::join(parameters, ", "))};
    for (const std::string& statement : statements) lines.push_back("    " + statement);
    return lines;
  }

 private:
  /// A report of the first release names no parameters.
  std::string parameter(std::size_t place) const {
    const Lines& names = finding_.recipe.parameters;
    return place < names.size() ? names[place] : fmt::format("argument {}", place);
  }

  /// The script marks the tensors itself, as it makes copies of them first.
  void add_inputs(const std::string& argument, Value& value, const std::string& place = "") {
    if (auto* tensor = value.get_if<TensorValue>()) {
      inputs_.push_back({argument, argument + place, std::exchange(tensor->requires_grad, false),
                         is_inexact(tensor->dtype)});
    } else if (auto* list = value.get_if<List>()) {
      for (std::size_t i = 0; i < list->size(); ++i)
        add_inputs(argument, (*list)[i], fmt::format("{}[{}]", place, i));
    }
  }

  /// A call leaves out what it takes from the Module as it is.
  void add_held(const std::string& name) {
    if (std::ranges::count(inputs_, name, &Input::name) != 0) return;
    const std::string variable = fmt::format("t{}", inputs_.size());
    const bool is_parameter = !has(finding_.recipe.written, name);
    inputs_.push_back({name, name, is_parameter, is_parameter});
    code_.statements.push_back(
        fmt::format("{} = {}.detach().clone()", variable, attributes_of("OP", path_in_module(name))));
    call_.kwargs.emplace_back(name, None{});
    code_.kwargs.emplace_back(literal(name), variable);
  }

  bool is_differentiated(const Input& input) const {
    static const RuleSet kOfBoth = RuleSet::parse({"autograd", "dtype/grad", "runtime", "schema/mutation",
                                                   "schema/alias", "state/leak", "state/global"});
    const bool is_derivative =
        finding_.part == CodePart::Backward || finding_.part == CodePart::ForwardFormula;
    if (!is_derivative && !kOfBoth.has(finding_.rule)) return false;
    if (!finding_.recipe.differentiated.empty())
      return input.is_inexact && has(finding_.recipe.differentiated, input.argument);
    if (std::ranges::any_of(inputs_, &Input::is_marked)) return input.is_marked;
    return input.is_inexact &&
           (is_derivative || mentions(name_of(finding_.rule), {"autograd/", "runtime/", "dtype/"}));
  }

  template <class Predicate>
  std::string names(const Predicate& is_chosen) const {
    List chosen;
    for (const Input& input : inputs_) {
      if (is_chosen(input)) chosen.emplace_back(input.name);
    }
    return list_of(chosen);
  }

  static std::string list_of(const List& values) {
    Lines items;
    for (const Value& value : values) items.push_back(literal(value));
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  std::string invocation(std::string_view op, bool takes_device) const {
    Lines arguments = code_.args;
    Lines held;
    bool has_device = false;
    const auto on_device = [&](std::string_view name, const std::string& value) {
      has_device = has_device || name == "device";
      return takes_device && name == "device" ? "torch.device(device)" : value;
    };
    for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = on_device(parameter(i), arguments[i]);
    for (std::size_t i = 0; i < code_.kwargs.size(); ++i) {
      const std::string& name = call_.kwargs[i].first;
      const std::string value = on_device(name, code_.kwargs[i].second);
      if (has(finding_.recipe.held, name)) {
        held.push_back(fmt::format("{}: {}", literal(path_in_module(name)), value));
      } else {
        arguments.push_back(is_plain_name(name) ? fmt::format("{}={}", name, value)
                                                : fmt::format("**{{{}: {}}}", literal(name), value));
      }
    }
    if (takes_device && !has_device && has(finding_.recipe.parameters, "device"))
      arguments.emplace_back("device=torch.device(device)");
    if (!held.empty()) {
      return fmt::format("(lambda *args, **kwargs: torch.func.functional_call({}, {{{}}}, args, kwargs))({})",
                         op, fmt::join(held, ", "), fmt::join(arguments, ", "));
    }
    return fmt::format("{}({})", op, fmt::join(arguments, ", "));
  }

  const Finding& finding_;
  const Environment& environment_;
  Call call_;
  std::vector<Input> inputs_;
  CallCode code_;
};

/// Where the call runs. A backend is compared with CPU, and so are PyTorch's own operators.
Lines device_lines(const Finding& finding, const Environment& environment) {
  Lines lines;
  if (environment.device == "lazy")
    lines.emplace_back(R"(__import__("torch._lazy.ts_backend", fromlist=["init"]).init())");
  if (environment.device != "cpu" && finding.check != "backend" && !finding.op.starts_with("aten::"))
    lines.push_back(fmt::format("torch.set_default_device({})", literal(environment.device)));
  return lines;
}

}  // namespace

Lines loading_lines(const Finding& finding, const Environment& environment) {
  Lines lines;
  for (const std::string& library : environment.libraries)
    lines.push_back(fmt::format("torch.ops.load_library({})", literal(library)));
  Lines modules;
  for (const std::string& module : environment.imports) {
    const std::filesystem::path file(module);
    const bool is_file = file.extension() == ".py";
    const std::string path =
        fmt::format("sys.path.insert(0, {})", literal(is_file ? file.parent_path().string() : ""));
    if (!has(lines, path)) lines.push_back(path);
    modules.push_back(is_file ? file.stem().string() : module);
  }
  for (const std::string& name : {finding.op, finding.recipe.reference}) {
    if (is_python_name(name) && !has(modules, namespace_of(name))) modules.emplace_back(namespace_of(name));
  }
  for (const std::string& module : modules) lines.push_back(fmt::format("__import__({})", literal(module)));
  return lines;
}

ScriptCall script_call(const Finding& finding, const Environment& environment, const Lines& names,
                       std::string_view body) {
  Lines lines = {""};
  const auto add = [&](const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); };
  if (environment.triton_interpreter) {
    add({"if torch.cuda.is_available():", R"(    torch.set_default_device("cuda"))",
         "else:", R"(    __import__("os").environ["TRITON_INTERPRET"] = "1")"});
  }
  add(loading_lines(finding, environment));
  add(device_lines(finding, environment));
  if (const auto dtype = finding.call.context.default_dtype)
    add({fmt::format("torch.set_default_dtype({})", literal(*dtype))});
  add({"OP = " + expression_for(finding.op)});
  if (is_python_name(finding.op)) {
    add({"OP = OP.apply if isinstance(OP, type) else OP"});
  } else if (environment.triton_interpreter) {
    add({R"(if not torch.cuda.is_available() and [*map(OP.has_kernel_for_dispatch_key, ("CUDA", "CPU"))] == [1, 0]:)",
         R"(    LENT = torch.library.Library(OP.namespace, "IMPL"))",
         R"(    LENT.impl(OP, torch.library.get_kernel(OP, "CUDA").call_boxed, "CPU", with_keyset=True))"});
  }
  const CallWriter writer(finding, environment);
  for (const auto& [name, value] : writer.constants()) {
    if (has(names, name)) add({fmt::format("{} = {}", name, value)});
  }
  add({""});
  add(writer.call(body));
  return {lines, writer.tensors()};
}

}  // namespace opvet
