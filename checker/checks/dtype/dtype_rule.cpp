#include "checker/checks/dtype/dtype_rule.h"

#include <ATen/native/TypeProperties.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/variants/retype.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using c10::ScalarType;
using Form = DtypeTerm::Form;
using Kind = DtypeRule::Kind;
using Names = std::vector<std::string>;

/// Scalars beyond this many are taken not to promote, which bounds the subsets to try.
constexpr std::size_t kMostScalars = 4;

bool is_input(const OperatorInfo& info, const DtypeTerm& term) {
  const auto index = info.argument_index(term.argument);
  return term.form != Form::DtypeArgument && !(index && info.arguments[*index].is_out());
}

bool has(const Names& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

/// A Python float or complex counts as the default dtype.
ScalarType promoting_type(const DtypeTerm& term, ScalarType default_type) {
  if (term.form != Form::Number || !is_inexact(term.dtype)) return to_torch(term.dtype);
  return term.dtype == Dtype::Float64 ? default_type : c10::toComplexType(default_type);
}

ScalarType promote(const std::vector<const DtypeTerm*>& terms, ScalarType default_type) {
  at::native::ResultTypeState state;
  for (const DtypeTerm* term : terms) {
    ScalarType& so_far = term->form == Form::Dimensioned ? state.dimResult
                         : term->form == Form::ZeroDim   ? state.zeroResult
                                                         : state.wrappedResult;
    const ScalarType type = promoting_type(*term, default_type);
    so_far = so_far == ScalarType::Undefined ? type : c10::promoteTypes(so_far, type);
  }
  return at::native::result_type(state);
}

ScalarType finish(Kind kind, ScalarType promoted, ScalarType default_type) {
  const bool integral = c10::isIntegralType(promoted, /*includeBool=*/true);
  switch (kind) {
    case Kind::PromoteToFloat: return integral ? default_type : promoted;
    case Kind::PromoteToInt64: return integral ? ScalarType::Long : promoted;
    case Kind::ToReal: return c10::toRealValueType(promoted);
    case Kind::ToComplex: return c10::toComplexType(integral ? default_type : promoted);
    default: return promoted;
  }
}

/// The arguments that the observations show, in the schema's order.
struct Seen {
  Names tensors;
  Names data;  ///< The tensors, less indices and masks.
  Names scalars;
  Names dtypes;
};

Seen arguments_seen(const OperatorInfo& info, std::span<const SeenResult> observations) {
  Seen seen;
  for (const Parameter& argument : info.arguments) {
    const DtypeTerm* found = nullptr;
    bool inexact = false;
    for (const SeenResult& observation : observations) {
      for (const DtypeTerm& term : observation.combination.terms) {
        if (term.argument != argument.name) continue;
        found = &term;
        inexact = inexact || is_inexact(term.dtype);
      }
    }
    if (found == nullptr || argument.is_out()) continue;
    if (found->form == Form::DtypeArgument) {
      seen.dtypes.push_back(argument.name);
    } else if (argument.type.kind == TypeKind::Scalar) {
      if (seen.scalars.size() < kMostScalars) seen.scalars.push_back(argument.name);
    } else {
      seen.tensors.push_back(argument.name);
      if (inexact || !is_index_name(argument.name)) seen.data.push_back(argument.name);
    }
  }
  return seen;
}

/// The sets of arguments that promotion may run over: the tensors, and any choice of the scalars.
std::vector<Names> promoting_sets(const Seen& seen) {
  std::vector<Names> sets;
  for (std::size_t choice = 0; choice < std::size_t{1} << seen.scalars.size(); ++choice) {
    for (Names names : {seen.data, seen.tensors}) {
      for (std::size_t i = 0; i < seen.scalars.size(); ++i) {
        if (((choice >> i) & 1) != 0) names.push_back(seen.scalars[i]);
      }
      if (!names.empty() && (sets.empty() || sets.back() != names)) sets.push_back(std::move(names));
    }
  }
  return sets;
}

std::optional<DtypeRule> first_fit(std::vector<DtypeRule> candidates, const Seen& seen,
                                   const OperatorInfo& info, std::span<const SeenResult> observations) {
  Names overrides = seen.dtypes;
  overrides.emplace_back();
  for (const std::string& name : overrides) {
    for (DtypeRule& rule : candidates) {
      rule.overridden_by = name;
      const auto fits = [&](const SeenResult& one) {
        return apply_rule(rule, info, one.combination) == one.result;
      };
      if (std::ranges::all_of(observations, fits)) return rule;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Dtype> apply_rule(const DtypeRule& rule, const OperatorInfo& info,
                                const Combination& combination) {
  std::vector<const DtypeTerm*> terms;
  for (const DtypeTerm& term : combination.terms) {
    if (term.argument == rule.overridden_by) return term.dtype;
    if (rule.arguments.empty() ? is_input(info, term) : has(rule.arguments, term.argument)) {
      terms.push_back(&term);
    }
  }
  if (rule.kind == Kind::Fixed) return rule.fixed;
  if (terms.empty()) return std::nullopt;
  const ScalarType default_type = to_torch(combination.default_dtype.value_or(Dtype::Float32));
  try {
    if (rule.kind == Kind::SameAs) return from_torch(promoting_type(*terms.front(), default_type));
    return from_torch(finish(rule.kind, promote(terms, default_type), default_type));
  } catch (const c10::Error&) {
    return std::nullopt;  // PyTorch promotes neither float8 nor the wide unsigned types.
  }
}

std::string describe(const DtypeRule& rule) {
  const std::string names = fmt::to_string(fmt::join(rule.arguments, ", "));
  const std::string promoted = rule.arguments.empty()       ? "promoted"
                               : rule.arguments.size() == 1 ? "same as " + names
                                                            : "promoted over " + names;
  std::string text;
  switch (rule.kind) {
    case Kind::SameAs: text = "same as " + (names.empty() ? "the first input" : names); break;
    case Kind::Promote: text = promoted; break;
    case Kind::PromoteToFloat: text = promoted + ", integers to the default float"; break;
    case Kind::PromoteToInt64: text = promoted + ", integers to int64"; break;
    case Kind::ToReal: text = promoted + ", complex to real"; break;
    case Kind::ToComplex: text = promoted + ", real to complex"; break;
    case Kind::Fixed: text = fmt::format("always {}", name_of(rule.fixed)); break;
  }
  return rule.overridden_by.empty() ? text : fmt::format("{}, unless {} is given", text, rule.overridden_by);
}

std::optional<DtypeRule> fitting_rule(const OperatorInfo& info, std::span<const SeenResult> observations) {
  if (observations.empty()) return std::nullopt;
  const Seen seen = arguments_seen(info, observations);
  std::vector<DtypeRule> candidates;
  for (const std::string& name : seen.data) candidates.push_back({Kind::SameAs, {name}});
  const std::vector<Names> sets = promoting_sets(seen);
  for (const Names& names : sets) candidates.push_back({Kind::Promote, names});
  // A result that never varies is fixed, even if every input seen would also promote to it.
  const auto plain = std::ranges::find_if(observations, [](const SeenResult& one) {
    return std::ranges::none_of(one.combination.terms,
                                [](const DtypeTerm& term) { return term.form == Form::DtypeArgument; });
  });
  candidates.push_back(
      {.kind = Kind::Fixed, .fixed = (plain == observations.end() ? observations[0] : *plain).result});
  for (const Kind kind : {Kind::PromoteToFloat, Kind::PromoteToInt64, Kind::ToReal, Kind::ToComplex}) {
    for (const Names& names : sets) candidates.push_back({kind, names});
  }
  return first_fit(std::move(candidates), seen, info, observations);
}

bool fits_a_promotion_kind(const OperatorInfo& info, std::span<const SeenResult> observations) {
  const Seen seen = arguments_seen(info, observations);
  std::vector<DtypeRule> candidates{{.kind = Kind::Fixed, .fixed = Dtype::Bool}};
  for (const Names& names : promoting_sets(seen)) {
    for (const Kind kind : {Kind::Promote, Kind::PromoteToFloat, Kind::ToReal})
      candidates.push_back({kind, names});
  }
  if (first_fit(candidates, seen, info, observations)) return true;

  // The last kind is plain promotion, except that bool becomes int64.
  return std::ranges::any_of(candidates, [&](const DtypeRule& rule) {
    return rule.kind == Kind::Promote && std::ranges::all_of(observations, [&](const SeenResult& one) {
             const auto promoted = apply_rule(rule, info, one.combination);
             return (promoted == Dtype::Bool ? Dtype::Int64 : promoted) == one.result;
           });
  });
}

}  // namespace opvet
