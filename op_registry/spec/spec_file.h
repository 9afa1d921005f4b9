// A spec file as it was written. Reading one needs no registered operator.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "op_registry/claims.h"
#include "op_registry/operator_info.h"
#include "op_registry/spec/expression.h"

namespace opvet {

inline constexpr int kSpecFormat = 1;

struct Definition {
  Expression expression;
  FileLine where;
};

using Definitions = std::map<std::string, Definition, std::less<>>;

/// The name or pattern of an operator, or the name of an argument.
struct Mention {
  std::string name;
  FileLine where;
};

struct OutputSpec {
  std::optional<DtypeRule> dtype;
  std::optional<Definition> shape;
  std::optional<Defined> defined;
  FileLine where;
};

/// An `[[operator]]` or a `[[waiver]]` entry.
struct OperatorSpec {
  FileLine where;
  std::vector<Mention> patterns;
  bool built_in = false;

  bool describes_calls = false;  ///< It has `args`.
  Definitions args;
  Definitions lets;
  std::shared_ptr<const Definitions> file_lets;
  std::vector<Definition> requirements;

  std::vector<OutputSpec> outputs;
  std::vector<Mention> not_differentiable;
  std::vector<Mention> keeps_dtype;
  std::vector<Mention> mutates_args;
  std::vector<std::pair<Mention, Structure>> structures;
  std::optional<Tolerance> tolerance;
  std::optional<bool> random;
  std::optional<bool> brief;
  std::optional<Mention> reference;
  std::optional<Waiver> waiver;

  /// What the entry or its file says the name stands for, or null.
  const Definition* find(std::string_view name) const;

  /// Whether `args` is meant for this operator, which a pattern matches. It is not for an `out=` form, whose
  /// calls derive from the functional one's, unless a pattern is that form's full name.
  bool is_meant_for(const OperatorInfo& info) const;

  /// The first argument that has no definition and needs one, or null.
  const Parameter* undescribed(const OperatorInfo& info) const;
};

struct SpecFile {
  std::vector<OperatorSpec> entries;
};

/// Throws InputError as `file:line: cause`.
SpecFile parse_spec(std::string_view text, const std::string& file);

/// A bool or a fixed list of them. Calls take it both ways unless the spec says otherwise.
bool is_flag(const Parameter& argument);

}  // namespace opvet
