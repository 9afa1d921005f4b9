// One layout against the contiguous one: its results, and then its gradients.
#pragma once

#include <set>

#include "checker/compare/agree.h"
#include "checker/derivatives/failure.h"
#include "checker/variants/vary.h"

namespace opvet {

class LayoutComparison {
 public:
  /// What was laid out otherwise.
  struct Moved {
    std::string concerns;
    std::string when;  ///< `x is transposed`
    std::optional<std::size_t> slot;
    Invented invented = Invented::Nothing;  ///< If it is not in the call.
    bool has_bit = false;                   ///< Likewise: the conj or the neg bit.
  };

  /// Keeps the references.
  LayoutComparison(const Trial& contiguous, Findings& findings)
      : contiguous_(contiguous), analysis_(derivatives(contiguous)), findings_(findings) {}

  /// `reference` has the same values, contiguous.
  void of_call(const Variant& variant, const Trial& reference, const Moved& moved, bool with_gradients);

  void of_incoming_gradient(const Trial& trial, std::size_t output, const TensorValue& gradient, Moved moved);

  /// No other layout of this argument needs trying.
  bool is_settled(const std::string& concerns) const { return faulty_.contains(concerns); }
  bool found_any() const { return !faulty_.empty(); }

 private:
  /// Whether they agree. `retry` compares again on other values.
  bool judge(const Trial& variant, const Outputs& actual, const Reference& reference, const Moved& moved,
             const std::function<void()>& retry = {});
  void compare_call(const Trial& variant, const Trial& reference, const Moved& moved, bool with_gradients,
                    bool may_retry);
  const Attempt<Outputs>& contiguous_gradients();

  const Trial& contiguous_;
  const Derivatives& analysis_;
  Findings& findings_;
  std::optional<Attempt<Outputs>> contiguous_gradients_;
  std::set<std::string> faulty_;
  /// Random results are not compared, but backward must still run in each layout.
  bool is_random_ = contiguous_.subject().is_random();
};

}  // namespace opvet
