// An operator as a function of one of its tensors, with all its differentiable outputs laid end to end.
#pragma once

#include <string>
#include <vector>

#include "checker/derivatives/derivatives.h"
#include "checker/derivatives/estimate.h"

namespace opvet {

class Partial {
 public:
  /// What a formula gave.
  struct Result {
    Numbers numbers;
    bool left_out = false;  ///< Zeros stand for a gradient or tangent that was None.
  };

  /// Keeps the reference. The trial's derivative must run.
  Partial(const Trial& trial, std::size_t slot);

  const at::Tensor& argument() const { return trial_.arguments().originals()[slot_]; }
  std::size_t output_size() const { return starts_.back(); }
  RealFunction function() const;

  /// The weights that the pass's outputs keep, the others' being zero.
  Numbers restricted(Numbers weights, const Pass& pass) const;

  /// The gradient of the weighted sum of the outputs, or the outputs' tangent, for which the other slots
  /// of the pass have zeros. Nothing if the formula raised.
  std::optional<Result> gradient(const Pass& pass, const Numbers& point, const Numbers& weights) const;
  std::optional<Result> tangent(const Pass& pass, const Numbers& point, const Numbers& direction) const;

 private:
  Tensors tensors_at(const Numbers& point) const;
  std::optional<Numbers> evaluate(const Tensors& tensors) const;
  bool has_tiny_results() const;
  bool computes_in_single() const;
  bool has_its_size(const Outputs& outputs, std::size_t position) const;
  std::size_t size_of(std::size_t position) const { return starts_[position + 1] - starts_[position]; }

  const Trial& trial_;
  const Derivatives& analysis_;
  std::size_t slot_;
  Indices starts_;  ///< Where each output starts, then the total. One that is not dense takes no room.
};

}  // namespace opvet
