// opvet's generator of calls, for properties of your own.
#pragma once

#include <rapidcheck.h>

#include "sample.h"

namespace opvet {
namespace internal {

inline rc::Shrinkable<Sample> shrinkable_of(const SampleTree& tree) {
  struct Shrinks {
    SampleTree tree;

    rc::Maybe<rc::Shrinkable<Sample>> operator()() const {
      const std::optional<SampleTree> simpler = tree.next_simpler();
      if (!simpler) return rc::Nothing;
      return shrinkable_of(*simpler);
    }
  };
  return rc::shrinkable::just(tree.sample, rc::Seq<rc::Shrinkable<Sample>>(Shrinks{tree}));
}

}  // namespace internal

/// Calls that the operator accepts, which shrink to simpler ones that keep its constraints. Of the options,
/// `specs` and `seed` count. The operator runs in this process; without a spec it also meets guesses that it
/// must reject.
inline rc::Gen<Sample> calls_of(std::string_view op, const CheckOptions& options = {}) {
  return [sampler = internal::sampler_of(op, options)](const rc::Random& random, int /*size*/) {
    std::string reason;
    const std::optional<internal::SampleTree> tree = sampler(rc::Random(random).next(), reason);
    if (!tree) throw rc::GenerationFailure(reason);
    return internal::shrinkable_of(*tree);
  };
}

}  // namespace opvet
