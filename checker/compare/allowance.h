// What rounding may cost in one call. This is a part of `accuracy`, and holds its constants.
#pragma once

#include "checker/compare/accuracy.h"
#include "checker/compare/numbers.h"
#include "checker/variants/retype.h"

namespace opvet {

class Allowance {
 public:
  Allowance(const Trial& trial, Standard::Source source);

  /// The share of itself by which each input is moved, to see how far the standard moves.
  double step() const;
  /// An error may be this many times that move.
  double amplification() const;

  /// What rounding in float32 does to the judged kernel, times this, stands for what it does in half
  /// precision. That sees cancellation inside a kernel, which no move of the inputs shows. Zero for a tensor
  /// whose elements may be long sums: those must not be kept in half precision, however sound the order.
  double from_single(const at::Tensor& tensor) const;

  /// Terms that cancel exactly leave a residue in float64, which is known by being tiny and by moving as much
  /// as its own size with the inputs. This is what the same terms leave in float32; zero for any other
  /// number.
  double from_residue(double exact, double shift) const;

  /// For an element of this tensor: a share of its own size and the largest's. Zero for integers.
  double relative(const at::Tensor& tensor) const;
  /// What is lost when terms of the inputs' size cancel, as in `1 - tanh(x) ** 2`.
  double absolute(const at::Tensor& tensor) const;
  /// The same for a kernel that computes in float32.
  double absolute_in_single() const;

  /// The usual size of the inputs, and at least 1.
  double unit() const { return unit_; }
  bool is_half() const { return epsilon_ > kSingleEpsilon; }
  bool has_finite_inputs() const { return has_finite_inputs_; }

 private:
  double in_single() const;
  double leeway() const;

  Standard::Source source_;
  double epsilon_;
  double unit_ = 1;
  double largest_ = 0;
  double elements_ = 1;  ///< Of the largest input.
  bool has_finite_inputs_ = true;
};

/// Of the finite numbers; 0 if there is none.
double median_size(Numbers numbers);

/// Beyond this, a result in the tensor's dtype may overflow.
double range_of(const at::Tensor& tensor);

}  // namespace opvet
