// How much of a difference rounding and ill-conditioning explain. This is a part of `agree`.
#pragma once

#include "checker/compare/agree.h"
#include "checker/compare/numbers.h"

namespace opvet {

class NoiseMeter {
 public:
  /// Keeps the references.
  NoiseMeter(const Outputs& actual, const Reference& reference, Noise noise, std::optional<std::size_t> slot)
      : actual_(actual), reference_(reference), noise_(noise), slot_(slot) {}

  /// The difference is no more than rounding leaves in a well-conditioned result.
  bool is_rounding(const Mismatch& mismatch) const;

  /// The reference moves about as much when its inputs move by a few ulps. This executes it.
  bool is_sensitive(const Mismatch& mismatch);

 private:
  /// The tensor's values, with what its spec leaves open taken out.
  Numbers numbers_at(const Outputs& outputs, std::size_t index) const;
  bool has_numbers(const Outputs& outputs, const Mismatch& mismatch) const;
  Numbers rounding_at(std::size_t index, const Numbers& expected) const;
  double epsilon() const;
  const std::vector<Outputs>& neighbours();

  const Outputs& actual_;
  const Reference& reference_;
  Noise noise_;
  std::optional<std::size_t> slot_;
  std::optional<std::vector<Outputs>> neighbours_;
};

}  // namespace opvet
