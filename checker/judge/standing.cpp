#include "checker/judge/standing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "checker/judge/severity.h"
#include "checker/variants/extents.h"
#include "checker/variants/layouts.h"
#include "op_registry/binding.h"
#include "op_registry/departures.h"
#include "op_registry/generator/derivation.h"
#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

constexpr auto kUnusualWords = std::to_array<std::pair<Invented, std::string_view>>({
    {Invented::DtypeKind, "opvet changed an argument between floating, integer, bool and complex"},
    {Invented::RareDtype, "opvet chose a float8, narrow or unsigned dtype"},
    {Invented::ZeroDim, "opvet put a 0-dim tensor in place of a full one"},
    {Invented::Empty, "opvet put an empty tensor in place of a full one"},
    {Invented::NegBit, "opvet set the neg bit on a real tensor"},
    {Invented::ExtremeValues, "opvet chose NaN, an infinity or values near overflow"},
    {Invented::GuessedSize, "opvet made sizes larger, and may have missed how they are tied"},
    {Invented::Overlap, "opvet put a written argument in the memory of another"},
});

/// One call, with all that bears on its standing. Each test gives why the call is exotic, or nothing.
struct Evidence {
  const OperatorInfo& info;
  const Claims& claims;
  const Call& call;
  const Fault& fault;
  std::vector<Value> values = bind_call(info, call);
  Invented invented = call.invented | fault.invented;

  /// The name of the first argument with a tensor of which this holds; empty if there is none.
  template <class F>
  std::string argument_where(const F& holds) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      bool found = false;
      for_each_tensor(values[i], [&](const TensorValue& tensor) { found = found || holds(i, tensor); });
      if (found) return info.arguments[i].name;
    }
    return {};
  }

  std::string of_the_operator() const {
    if (info.has_tag("generated"))
      return "the overload is generated from another, and has no callers of its own";
    if (name_of(fault.rule).starts_with("composite/") &&
        std::ranges::any_of(info.arguments, &Parameter::is_out))
      return "vmap and the tracers do not run an out= overload";
    const auto is_strided = [](std::size_t /*argument*/, const TensorValue& tensor) {
      return !is_contiguous(tensor);
    };
    if (info.needs_contiguous() && !argument_where(is_strided).empty())
      return "the operator is tagged needs_contiguous_strides";
    return {};
  }

  std::string of_the_changes() const {
    const bool takes_any_kind =
        info.has_tag("pointwise") || std::ranges::any_of(claims.outputs, [](const OutputClaims& output) {
          return output.dtype.has_value();
        });
    for (const auto& [change, words] : kUnusualWords) {
      if (has_any(invented, change) && (change != Invented::DtypeKind || !takes_any_kind))
        return std::string(words);
    }
    if (!has_any(invented, Invented::Dtype | Invented::DtypeKind)) return {};
    const std::string outside = argument_where([&](std::size_t argument, const TensorValue& tensor) {
      return !claims.argument(info.arguments[argument].name).allows(tensor.dtype);
    });
    return outside.empty() ? of_tied_dtypes() : fmt::format("the dtype of {} is outside the spec", outside);
  }

  std::string of_tied_dtypes() const {
    std::map<std::string, Dtype> by_source;
    const std::string untied = argument_where([&](std::size_t argument, const TensorValue& tensor) {
      const std::string source = claims.argument(info.arguments[argument].name).dtype_source;
      return !source.empty() && !values[argument].is<List>() &&
             by_source.try_emplace(source, tensor.dtype).first->second != tensor.dtype;
    });
    return untied.empty() ? "" : fmt::format("the spec gives {} the dtype of another argument", untied);
  }

  std::string of_a_module() const {
    std::set<Dtype> held;
    argument_where([&](std::size_t argument, const TensorValue& tensor) {
      if (info.arguments[argument].is_held && is_inexact(tensor.dtype)) held.insert(tensor.dtype);
      return false;
    });
    if (has_any(invented, Invented::MixedDtypes) && held.size() > 1)
      return "opvet mixed the dtypes within a Module";
    const bool is_narrow = held.contains(Dtype::Float16) || held.contains(Dtype::BFloat16);
    return has_any(invented, Invented::Autocast) && is_narrow
               ? "opvet put a Module of half precision under autocast"
               : "";
  }

  /// It may be a divisor, as in `tanh(x / cap)`, whose results are finite and whose gradient cannot be.
  std::string of_a_guessed_zero() const {
    for (std::size_t i = 0; call.origin == Origin::Guessed && fault.is_not_finite && i < values.size(); ++i) {
      const Parameter& argument = info.arguments[i];
      const bool is_zero = values[i] == Value(0.0) ||
                           (argument.type.kind == TypeKind::Scalar && values[i] == Value(std::int64_t{0}));
      if (is_zero && argument.default_value != values[i])
        return fmt::format("opvet guessed 0 for {}, which may be a divisor", argument.name);
    }
    return {};
  }

  /// A backward operator gets any gradient and any of the caller's inputs, but what its forward saved comes
  /// as that made it.
  std::string of_a_backward_operator() const {
    if (!is_backward_operator(info)) return {};
    if (has_any(invented, Invented::MixedDtypes | Invented::Autocast) ||
        (call.origin == Origin::Guessed && mixes_dtypes(values)))
      return "its forward does not hand a backward operator these dtypes";
    if (call.origin == Origin::Given && !has_any(invented, Invented::Layout)) return {};
    const std::optional<Derivation> derivation = derivation_of(info);
    const bool knows_forward = derivation && !is_backward_operator(*derivation->base);
    const std::string saved = argument_where([&](std::size_t argument, const TensorValue& tensor) {
      const Parameter& parameter = info.arguments[argument];
      const bool from_caller =
          knows_forward ? derivation->sources[argument].kind != Source::Kind::Output
                        : !parameter.is_out() && any_among(words_of(parameter.name),
                                                           "grad grads gradient dy dout self input x weight");
      return !from_caller && !is_contiguous(tensor);
    });
    return saved.empty() ? "" : fmt::format("its forward does not hand it {} in this layout", saved);
  }

  std::string of_guessed_extents() const {
    if (call.origin != Origin::Guessed) return {};
    const std::string not_flat = argument_where([&](std::size_t argument, const TensorValue& tensor) {
      return tensor.shape.size() > 1 && kind_of(tensor.dtype) == DtypeKind::Integer &&
             any_among(words_of(info.arguments[argument].name), "cumsum indptr permute");
    });
    if (!not_flat.empty()) return fmt::format("{} was guessed, and has more than one dimension", not_flat);
    if (!fault.could_be_misuse) return {};
    const std::string name = argument_where([&](std::size_t argument, const TensorValue& tensor) {
      const Parameter& parameter = info.arguments[argument];
      return is_extent(parameter, tensor) ||
             (!is_inexact(tensor.dtype) && any_among(words_of(parameter.name), "permute"));
    });
    return name.empty() ? "" : fmt::format("{} was guessed, and may not fit the other arguments", name);
  }

  std::string of_the_guess() const {
    const bool from_accepted_call = call.invented - kUnusualChanges - Invented::Form != Invented::Nothing;
    if (fault.never_returned && call.origin == Origin::Guessed && !from_accepted_call)
      return "the call was guessed and never accepted, so it may break a precondition that a spec could "
             "state";
    return call.origin == Origin::Given && invented == Invented::Nothing ? "" : fault.doubt;
  }

  std::string why_exotic() const {
    for (const auto test :
         {&Evidence::of_the_operator, &Evidence::of_the_changes, &Evidence::of_a_backward_operator,
          &Evidence::of_a_module, &Evidence::of_the_guess, &Evidence::of_a_guessed_zero,
          &Evidence::of_guessed_extents}) {
      if (std::string why = (this->*test)(); !why.empty()) return why;
    }
    return {};
  }
};

}  // namespace

bool is_backward_operator(const OperatorInfo& info) {
  const auto is_gradient = [](const Parameter& argument) {
    return any_among(words_of(argument.name), "grad grads gradient gradients dy dout doutput");
  };
  return any_among(words_of(info.base_name()), "backward bwd") &&
         std::ranges::any_of(info.arguments, is_gradient);
}

bool is_vouched_for(const Call& call) {
  return call.origin != Origin::Guessed && call.invented == Invented::Nothing;
}

Finding make_finding(const OperatorInfo& info, const Claims& claims, Call call, std::uint64_t seed,
                     const Fault& fault) {
  Finding finding{info.name, fault.rule, fault.concerns};
  finding.message = fmt::format("{} {}", info.name, fault.text);
  finding.cause = info.name;
  finding.symptom = fault.symptom.value_or(info_of(fault.rule).symptom);
  finding.invented = call.invented | fault.invented;
  finding.why_exotic = Evidence{info, claims, call, fault}.why_exotic();
  const bool vouched = is_vouched_for(call) && fault.invented == Invented::Nothing;
  finding.standing = !finding.why_exotic.empty() ? Standing::Exotic
                     : vouched                   ? Standing::Vouched
                                                 : Standing::Ordinary;
  if (!fault.combination.empty()) finding.combinations = {fault.combination};
  finding.call_text = describe_call(info, call);
  for (const Parameter& parameter : info.arguments) {
    finding.recipe.parameters.push_back(parameter.name);
    if (parameter.written) finding.recipe.written.push_back(parameter.name);
    if (parameter.is_held) finding.recipe.held.push_back(parameter.name);
  }
  if (fault.rule == Rule::ValuesReference) finding.recipe.reference = claims.reference;
  finding.call = std::move(call);
  finding.call.context.seed = finding.call.context.seed.value_or(seed);
  grade(finding);
  return finding;
}

void mark_exotic(Finding& finding, std::string why) {
  finding.standing = Standing::Exotic;
  finding.why_exotic = std::move(why);
  grade(finding);
}

}  // namespace opvet
