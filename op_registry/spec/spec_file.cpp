#include "op_registry/spec/spec_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "model/error.h"
#include "model/text.h"
#include "model/toml_text.h"
#include "op_registry/spec/declared.h"
#include "op_registry/spec/functions.h"

namespace opvet {
namespace {

constexpr std::size_t kMaxLineLength = 4096;

const std::vector<std::string> kDefinedNames = {"fully", "up-to-sign", "up-to-order", "opaque"};
const std::vector<std::string> kStructureNames = {"general", "symmetric", "positive-definite", "lower",
                                                  "upper"};

class Reader {
 public:
  explicit Reader(std::string file) : file_(std::move(file)) {}

  SpecFile read(const toml::table& root) {
    if (const auto* format = root.get("format");
        format != nullptr && number_in<int>(*format) != kSpecFormat) {
      fail(*format, fmt::format("'format' must be the number {} in this release of opvet", kSpecFormat));
    }
    refuse_other_keys(root, {"format", "namespace", "let", "operator", "waiver"}, file_);
    if (const auto* name = root.get("namespace")) namespace_ = text(*name, "namespace") + "::";
    const auto file_lets = std::make_shared<const Definitions>(definitions(root, "let"));
    SpecFile spec;
    for (const auto* node : elements(root, "operator")) {
      spec.entries.push_back(operator_entry(table(*node, "operator")));
      spec.entries.back().file_lets = file_lets;
    }
    for (const auto* node : elements(root, "waiver"))
      spec.entries.push_back(waiver_entry(table(*node, "waiver")));
    return spec;
  }

 private:
  FileLine where(const toml::node& node) const { return place_of(node, file_); }

  [[noreturn]] void fail(const toml::node& node, const std::string& cause) const {
    throw InputError(where(node), cause);
  }

  /// Runs `read`, and gives its errors the node's position.
  template <class Read>
  auto placed(const toml::node& node, Read read) const {
    try {
      return read();
    } catch (const std::runtime_error& error) {
      fail(node, error.what());
    }
  }

  const toml::table& table(const toml::node& node, std::string_view key) const {
    if (!node.is_table()) fail(node, fmt::format("'{}' must be a table", key));
    return *node.as_table();
  }

  std::string text(const toml::node& node, std::string_view key) const {
    if (!node.is_string()) fail(node, fmt::format("'{}' must be a string", key));
    return std::string(trim(node.as_string()->get()));
  }

  /// The elements of an array; a lone value stands for an array of one.
  static std::vector<const toml::node*> elements(const toml::table& table, std::string_view key) {
    const auto* node = table.get(key);
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> nodes;
    for (const auto& element : *node->as_array()) nodes.push_back(&element);
    return nodes;
  }

  std::vector<Mention> mentions(const toml::table& table, std::string_view key) const {
    std::vector<Mention> found;
    for (const auto* node : elements(table, key)) found.push_back({text(*node, key), where(*node)});
    return found;
  }

  std::vector<Mention> patterns(const toml::table& entry, std::string_view key) const {
    std::vector<Mention> found = mentions(entry, key);
    if (found.empty())
      fail(entry, fmt::format("the entry needs '{}': an operator, a pattern or a list", key));
    for (auto& [name, line] : found) {
      if (name.starts_with("torch.ops.")) {
        name = canonical_operator_name(name) + (name.ends_with(".default") ? ".default" : "");
      }
      if (name.find(':') == std::string::npos) name.insert(0, namespace_);
    }
    return found;
  }

  template <class Enum>
  Enum one_of(const toml::node& node, std::string_view key, const std::vector<std::string>& names) const {
    std::string name = text(node, key);
    std::ranges::replace(name, '_', '-');
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      fail(node, fmt::format("'{}' is one of {}, not '{}'", key, fmt::join(names, ", "), name));
    return static_cast<Enum>(found - names.begin());
  }

  Expression expression(const toml::node& node) const {
    if (const auto* source = node.as_string()) {
      return placed(node, [&] {
        Expression parsed = parse_expression(source->get());
        check_functions(parsed);
        return parsed;
      });
    }
    if (const auto* integer = node.as_integer()) return {.value = integer->get()};
    if (const auto* real = node.as_floating_point()) return {.value = real->get()};
    if (const auto* flag = node.as_boolean()) return {.value = flag->get()};
    if (!node.is_array()) fail(node, "expected an expression in quotes, a number, a bool or an array");
    Expression list{.kind = Expression::Kind::Sequence};
    for (const auto& element : *node.as_array()) list.operands.push_back(expression(element));
    return list;
  }

  Definition definition(const toml::node& node) const { return {expression(node), where(node)}; }

  Definitions definitions(const toml::table& parent, std::string_view key) const {
    Definitions found;
    if (const auto* node = parent.get(key)) {
      for (const auto& [name, value] : table(*node, key)) found.emplace(name.str(), definition(value));
    }
    return found;
  }

  OutputSpec output(const toml::table& entry) const {
    refuse_other_keys(entry, {"dtype", "shape", "defined"}, file_);
    OutputSpec output{.where = where(entry)};
    if (const auto* node = entry.get("dtype")) {
      const std::string rule = text(*node, "dtype");
      output.dtype = placed(*node, [&] { return parse_dtype_rule(rule); });
    }
    if (const auto* node = entry.get("shape")) output.shape = definition(*node);
    if (const auto* node = entry.get("defined"))
      output.defined = one_of<Defined>(*node, "defined", kDefinedNames);
    return output;
  }

  Tolerance tolerance(const toml::table& entry) const {
    refuse_other_keys(entry, {"relative", "absolute"}, file_);
    const auto part = [&](std::string_view key) {
      const auto* node = entry.get(key);
      const double value = node == nullptr ? 0 : node->value_or(-1.0);
      if (!std::isfinite(value) || value < 0)
        fail(entry, fmt::format("'{}' must be a number, 0 or more", key));
      return value;
    };
    return {.relative = part("relative"), .absolute = part("absolute")};
  }

  std::optional<bool> flag(const toml::table& entry, std::string_view key) const {
    const auto* node = entry.get(key);
    if (node == nullptr) return std::nullopt;
    if (!node->is_boolean()) fail(*node, fmt::format("'{}' must be true or false", key));
    return node->as_boolean()->get();
  }

  Mention reference(const toml::node& node) const {
    std::string name = text(node, "reference");
    if (name.starts_with("torch.ops.")) name = canonical_operator_name(name);
    if (name.find(':') == std::string::npos || name.starts_with(':') || name.ends_with(':'))
      fail(node, fmt::format("'reference' is module:function or namespace::operator, not '{}'", name));
    return {name, where(node)};
  }

  OperatorSpec operator_entry(const toml::table& entry) const {
    refuse_other_keys(entry,
                      {"name", "args", "let", "require", "returns", "not_differentiable", "keeps_dtype",
                       "structure", "tolerance", "random", "brief", "reference", "mutates_args"},
                      file_);
    OperatorSpec spec{.where = where(entry), .patterns = patterns(entry, "name")};
    spec.describes_calls = entry.contains("args");
    spec.args = definitions(entry, "args");
    spec.lets = definitions(entry, "let");
    for (const auto& [name, let] : spec.lets) {
      if (spec.args.contains(name))
        throw InputError(let.where, fmt::format("'{}' is in both let and args", name));
    }
    for (const auto* node : elements(entry, "require")) spec.requirements.push_back(definition(*node));
    for (const auto* node : elements(entry, "returns"))
      spec.outputs.push_back(output(table(*node, "returns")));
    spec.not_differentiable = mentions(entry, "not_differentiable");
    spec.keeps_dtype = mentions(entry, "keeps_dtype");
    spec.mutates_args = mentions(entry, "mutates_args");
    if (const auto* structures = entry.get("structure")) {
      for (const auto& [name, node] : table(*structures, "structure")) {
        const Mention argument{std::string(name.str()), where(node)};
        spec.structures.emplace_back(argument, one_of<Structure>(node, "structure", kStructureNames));
      }
    }
    if (const auto* node = entry.get("tolerance")) spec.tolerance = tolerance(table(*node, "tolerance"));
    spec.random = flag(entry, "random");
    spec.brief = flag(entry, "brief");
    if (const auto* node = entry.get("reference")) spec.reference = reference(*node);
    return spec;
  }

  OperatorSpec waiver_entry(const toml::table& entry) const {
    refuse_other_keys(entry, {"name", "rules", "concerns", "reason"}, file_);
    OperatorSpec spec{.where = where(entry), .patterns = patterns(entry, "name")};
    Waiver waiver;
    for (const auto* node : elements(entry, "rules")) {
      const std::string name = text(*node, "rules");
      waiver.rules = waiver.rules | placed(*node, [&] { return RuleSet::parse({name}); });
    }
    if (waiver.rules.empty()) fail(entry, "a waiver needs 'rules'");
    if (const auto* node = entry.get("concerns")) waiver.concerns = text(*node, "concerns");
    if (const auto* node = entry.get("reason")) waiver.reason = text(*node, "reason");
    if (waiver.reason.empty()) fail(entry, "a waiver needs a 'reason'");
    spec.waiver = std::move(waiver);
    return spec;
  }

  std::string file_;
  std::string namespace_;
};

void limit_lines(std::string_view text, const std::string& file) {
  for (int line = 1; !text.empty(); ++line) {
    const std::size_t length = std::min(text.find('\n'), text.size());
    if (length > kMaxLineLength) {
      throw InputError({file, line}, fmt::format("the line is longer than {} bytes", kMaxLineLength));
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

}  // namespace

const Definition* OperatorSpec::find(std::string_view name) const {
  for (const Definitions* definitions : {&args, &lets, file_lets.get()}) {
    if (definitions == nullptr) continue;
    if (const auto found = definitions->find(name); found != definitions->end()) return &found->second;
  }
  return nullptr;
}

bool OperatorSpec::is_meant_for(const OperatorInfo& info) const {
  const auto names_it = [&](const Mention& pattern) {
    return info.is_python() || canonical_operator_name(pattern.name) == info.name;
  };
  return describes_calls && (std::ranges::none_of(info.arguments, &Parameter::is_out) ||
                             std::ranges::any_of(patterns, names_it));
}

const Parameter* OperatorSpec::undescribed(const OperatorInfo& info) const {
  const auto found = std::ranges::find_if(info.arguments, [&](const Parameter& argument) {
    return !argument.default_value && !argument.type.optional && !is_flag(argument) &&
           find(argument.name) == nullptr;
  });
  return found == info.arguments.end() ? nullptr : &*found;
}

bool is_flag(const Parameter& argument) {
  const Type& type = argument.type;
  return type.kind == TypeKind::Bool && !type.optional && (!type.list || type.length > 0);
}

SpecFile parse_spec(std::string_view text, const std::string& file) {
  limit_lines(text, file);
  return Reader(file).read(parse_toml(text, file));
}

}  // namespace opvet
