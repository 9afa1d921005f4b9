#include "op_registry/generator/generator.h"

#include <utility>

#include "op_registry/generator/derived.h"
#include "op_registry/generator/guesser.h"
#include "op_registry/generator/safety.h"
#include "op_registry/generator/spec_generator.h"

namespace opvet {
namespace {

/// Nothing if the operator must not be called unasked, or its base has no calls to give.
std::optional<Derivation> usable_derivation(const OperatorInfo& info, const SpecSet& specs) {
  std::optional<Derivation> derivation = derivation_of(info);
  if (!derivation || reason_not_to_guess(info) || source_of_calls(*derivation->base, specs) == "none")
    return std::nullopt;
  return derivation;
}

}  // namespace

std::string source_of_calls(const OperatorInfo& info, const SpecSet& specs, bool has_device) {
  if (generates_calls(specs, info)) return "spec";
  if (usable_derivation(info, specs)) return "derived";
  return reason_not_to_guess(info, has_device) ? "none" : "guessed";
}

std::unique_ptr<Generator> make_generator(const OperatorInfo& info, const SpecSet& specs, Executor& executor,
                                          std::uint64_t seed) {
  if (generates_calls(specs, info)) return make_spec_generator(info.as_called(), specs, executor, seed);
  std::optional<Derivation> derivation = usable_derivation(info, specs);
  const bool brief = specs.claims_for(info).brief;
  if (!derivation) return make_guesser(info.as_called(), executor, brief);
  std::unique_ptr<Generator> base = make_generator(*derivation->base, specs, executor, seed);
  return make_derived_generator(info, std::move(*derivation), std::move(base), executor, seed, brief);
}

}  // namespace opvet
