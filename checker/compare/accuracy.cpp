#include "checker/compare/accuracy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "checker/compare/allowance.h"
#include "checker/compare/deviation.h"
#include "checker/variants/layouts.h"
#include "checker/variants/precisions.h"
#include "model/random.h"
#include "op_registry/departures.h"

namespace opvet {
namespace {

using Kind = Agreement::Kind;
using Source = Standard::Source;

/// In opposite pairs, so that every tie flips.
constexpr std::uint64_t kNeighbours = 4;
constexpr std::uint64_t kFreshDraws = 2;
constexpr double kPeerFactor = 3;
/// An error of this many bounds is no accident of rounding, and needs no fresh draw.
constexpr double kGross = 100;
/// The smallest normal number of float16.
constexpr double kNearZero = 0x1p-14;

bool have_one_form(const at::Tensor& one, const at::Tensor& other) {
  return is_readable(one) && is_readable(other) && one.sizes() == other.sizes() &&
         one.is_complex() == other.is_complex();
}

/// The comparison on one draw of the values.
class Measurement {
 public:
  Measurement(const Trial& trial, const Standard& standard, const Outputs& actual)
      : trial_(trial), standard_(standard), actual_(actual), allowance_(trial, standard.source) {}

  Agreement run() {
    if (standard_.source == Source::Reference) peer_ = standard_.observe(trial_);
    if (peer_ && *peer_ && is_close_to(**peer_)) return {Kind::Rounding};
    if (const std::optional<Raised> raised = find_exact())
      return {.kind = Kind::Unavailable, .doubt = raised->message};
    if (exact_.tensors.size() != actual_.tensors.size())
      return of_other_form({"outputs", fmt::format("the number of tensors is {}, not {}",
                                                   actual_.tensors.size(), exact_.tensors.size())});
    Agreement all{.kind = Kind::Unavailable, .doubt = "it gives no numbers to compare"};
    for (std::size_t index = 0; index < actual_.tensors.size(); ++index) {
      if (!is_due(exact_, index)) continue;
      Agreement one = of_tensor(index);
      if (all.differs()) {
        std::ranges::move(one.mismatches, std::back_inserter(all.mismatches));
      } else if (all.kind == Kind::Unavailable || (!one.holds() && one.kind != Kind::Unavailable)) {
        all = std::move(one);
      }
    }
    return all;
  }

  bool is_gross() const { return is_gross_; }

 private:
  Defined defined_at(std::size_t index) const {
    return output_claims(trial_.subject(), actual_.places[index]).defined;
  }
  bool is_result(std::size_t index) const { return actual_.places[index].kind == Outputs::Kind::Result; }
  Numbers numbers_at(const Outputs& outputs, std::size_t index) const {
    return to_numbers(outputs.tensors[index], defined_at(index));
  }
  bool has_numbers(const Outputs& outputs, std::size_t index) const {
    return index < outputs.tensors.size() && have_one_form(outputs.tensors[index], actual_.tensors[index]);
  }

  /// A gradient that is left out is a matter for the gradient check.
  bool is_due(const Outputs& standard, std::size_t index) const {
    const at::Tensor& ours = actual_.tensors[index];
    return is_readable(standard.tensors[index]) && defined_at(index) != Defined::Opaque &&
           (ours.defined() ? is_readable(ours) : is_result(index)) &&
           (standard.tensors[index].numel() > 0 || !has_numbers(standard, index));
  }

  /// The usual case, which takes no further execution.
  bool is_close_to(const Outputs& standard) const {
    bool any = false;
    for (std::size_t index = 0;
         standard.tensors.size() == actual_.tensors.size() && index < standard.tensors.size(); ++index) {
      if (!is_due(standard, index)) continue;
      if (!has_numbers(standard, index)) return false;
      const Deviation deviation = deviation_from(standard, index);
      if (!deviation.offenders().empty()) return false;
      any = any || deviation.has_exact_numbers();
    }
    return any;
  }

  /// A reference that does not run in a higher precision is its own standard.
  std::optional<Raised> find_exact() {
    if (standard_.precision) twin_ = widened(trial_, *standard_.precision);
    Attempt<Outputs> exact = twin_ || !peer_ ? standard_.observe(base()) : *peer_;
    const auto is_like_peer = [&] {
      return std::ranges::equal(exact->tensors, (*peer_)->tensors,
                                [](const at::Tensor& one, const at::Tensor& other) {
                                  return !is_readable(other) || have_one_form(one, other);
                                });
    };
    if (peer_ && *peer_ && (!exact || !is_like_peer())) {
      exact = *peer_;
      twin_.reset();
    }
    if (exact) exact_ = std::move(*exact);
    return exact.failure();
  }

  const Trial& base() const { return twin_ ? *twin_ : trial_; }

  /// With the bounds that rounding the results alone explains. If every element keeps its own, as is usual,
  /// it holds neither errors nor bounds.
  Deviation deviation_from(const Outputs& standard, std::size_t index) const {
    const at::Tensor& tensor = actual_.tensors[index];
    Deviation deviation{tensor.sizes().vec(), numbers_at(actual_, index), numbers_at(standard, index)};
    const double range = range_of(tensor);
    const double largest = largest_of(deviation.exact);
    const double relative = allowance_.relative(tensor);
    const Tolerance claimed = trial_.subject().claims.tolerance.value_or(Tolerance{});
    const auto error_and_bound = [&](std::size_t i) {
      const double ours = deviation.actual[i];
      const double exact = deviation.exact[i];
      // What overflows the dtype may saturate, and may spoil other elements. Outside its domain anything
      // goes.
      const bool is_free =
          (std::abs(exact) > range && !(std::abs(ours) < range)) ||
          (largest > range && !std::isfinite(ours)) ||
          (std::isnan(exact) && allowance_.has_finite_inputs() && standard_.source != Source::Recorded);
      const double size = std::isfinite(exact) ? std::abs(exact) : 0;
      return std::pair(is_free ? 0 : distance(ours, exact), (relative * (size + std::min(largest, range))) +
                                                                (claimed.relative * size) + claimed.absolute);
    };
    const std::size_t count = deviation.exact.size();
    std::size_t kept = 0;
    while (kept < count && std::apply(std::less_equal(), error_and_bound(kept))) ++kept;
    if (kept == count) return deviation;
    deviation.errors.resize(count);
    deviation.bounds.resize(count);
    for (std::size_t i = 0; i < count; ++i)
      std::tie(deviation.errors[i], deviation.bounds[i]) = error_and_bound(i);
    return deviation;
  }

  using Move = std::function<void(TensorValue& tensor, std::size_t slot)>;

  /// The standard once each tensor is moved.
  Attempt<Outputs> after(const Move& move) const {
    std::vector<Value> values = base().values();
    for (std::size_t slot = 0; slot < base().slots().size(); ++slot) {
      TensorValue& tensor = tensor_at(values, base().slots()[slot]);
      if (may_overlap(tensor)) tensor = made_contiguous(std::move(tensor));
      move(tensor, slot);
    }
    const Variant variant = vary(base(), std::move(values));
    return variant ? standard_.observe(*variant) : Raised{};
  }

  /// Exact zeros stay against a reference's results. A derivative at one is a convention, and in another
  /// precision an operator may guard them with another epsilon.
  const std::vector<Outputs>& neighbours() {
    if (neighbours_) return *neighbours_;
    neighbours_.emplace();
    const double zero = standard_.source != Source::Own && is_result(0) ? 0 : allowance_.unit();
    const auto add = [&](const Move& move) {
      // The operator may check a constraint that the move broke.
      if (Attempt<Outputs> observed = after(move)) neighbours_->push_back(std::move(*observed));
    };
    // A small coordinate may be added to a larger one.
    Numbers floors(base().slots().size());
    for (std::size_t slot = 0; standard_.source == Source::Own && slot < floors.size(); ++slot) {
      const TensorValue& tensor = base().tensor(slot);
      if (is_inexact(tensor.dtype) && tensor.data)
        floors[slot] = median_size(std::get<Numbers>(*tensor.data));
    }
    for (std::uint64_t number = 0; number < kNeighbours; ++number) {
      add([&](TensorValue& tensor, std::size_t slot) {
        jitter(tensor, number % 2 == 0 ? allowance_.step() : -allowance_.step(), mix(slot, number / 2),
               floors[slot], zero);
      });
    }
    // Random moves cancel in a long sum, such as a norm, and yet the sum is rounded before it is used.
    if (allowance_.is_half()) {
      add([&](TensorValue& tensor, std::size_t /*slot*/) {
        if (!is_inexact(tensor.dtype) || !tensor.data) return;
        for (double& number : std::get<Numbers>(tensor.data.edit())) number *= 1 + (allowance_.step() / 8);
      });
    }
    return *neighbours_;
  }

  /// The standard's numbers once each exact zero is a small number: `size`, or with a seed about that, up or
  /// down.
  Numbers with_zeros_at(std::size_t index, double size, std::optional<std::uint64_t> seed) const {
    const Attempt<Outputs> observed =
        after([&](TensorValue& tensor, std::size_t /*slot*/) { replace_zeros(tensor, size, seed); });
    return observed && has_numbers(*observed, index) ? numbers_at(*observed, index) : Numbers();
  }

  /// An index among tied zeros stays when they all move together, and a count of positive elements does not.
  void shift_at_tied_zeros(std::size_t index, const Numbers& exact, Numbers& shifts) const {
    if (with_zeros_at(index, kNearZero, {}) != exact || with_zeros_at(index, -kNearZero, {}) != exact) return;
    for (std::uint64_t number = 0; number < kNeighbours; ++number) {
      const Numbers near = with_zeros_at(index, number % 2 == 0 ? kNearZero : -kNearZero, number / 2);
      for (std::size_t i = 0; i < near.size(); ++i)
        shifts[i] = std::max(shifts[i], distance(near[i], exact[i]));
    }
  }

  /// What is judged in float32; empty if the operator does not take that, or if it is the standard.
  const Outputs& in_single() {
    if (in_single_) return *in_single_;
    const Variant single =
        twin_ && standard_.precision == Dtype::Float64 ? widened(trial_, Dtype::Float32) : nullptr;
    Attempt<Outputs> outputs = single && single->accepted() ? standard_.judged(*single) : Raised{};
    return in_single_.emplace(outputs ? std::move(*outputs) : Outputs());
  }

  void widen(Deviation& deviation, std::size_t index) {
    const at::Tensor& tensor = actual_.tensors[index];
    Numbers shifts(deviation.exact.size());
    for (const Outputs& other : neighbours()) {
      const Numbers near =
          has_numbers(other, index) ? numbers_at(other, index) : Numbers(shifts.size(), INFINITY);
      for (std::size_t i = 0; i < shifts.size(); ++i)
        shifts[i] = std::max(shifts[i], distance(near[i], deviation.exact[i]));
    }
    // An int8 is a quantized number, which moves by a step or two.
    const bool is_index = !is_inexact(tensor) && tensor.scalar_type() != at::kChar;
    if (is_index && standard_.source == Source::Reference)
      shift_at_tied_zeros(index, deviation.exact, shifts);
    const Numbers peer =
        peer_ && *peer_ && has_numbers(**peer_, index) ? numbers_at(**peer_, index) : deviation.exact;
    const double from_single = allowance_.from_single(tensor);
    const Numbers single =
        from_single > 0 && has_numbers(in_single(), index) ? numbers_at(in_single(), index) : deviation.exact;
    const double absolute = allowance_.absolute(tensor);
    for (std::size_t i = 0; i < shifts.size(); ++i) {
      // An index that moves at all may be any other.
      const double noise = is_index && shifts[i] > 0 ? INFINITY : allowance_.amplification() * shifts[i];
      const double unsteady = distance(single[i], deviation.exact[i]);
      deviation.bounds[i] +=
          absolute + noise + (kPeerFactor * distance(peer[i], deviation.exact[i])) +
          (unsteady > 0 ? from_single * unsteady : 0) +
          (is_inexact(tensor) ? allowance_.from_residue(deviation.exact[i], shifts[i]) : 0);
    }
  }

  Mismatch mismatch_at(std::size_t index, std::string_view text) const {
    const std::string name = output_name(actual_.places[index], trial_.slots());
    return {without_element(name), fmt::format("{}{} {}", is_result(index) ? "" : "the ", name, text), index};
  }

  /// Sizes may follow from the values, as those of `nonzero` do.
  Agreement of_other_form(Mismatch mismatch) {
    const auto is_other = [&](const Outputs& other) {
      return !std::ranges::equal(other.tensors, exact_.tensors,
                                 [](const at::Tensor& one, const at::Tensor& exact) {
                                   return !is_readable(exact) || have_one_form(one, exact);
                                 });
    };
    if (standard_.source == Source::Own || std::ranges::any_of(neighbours(), is_other))
      return {.kind = Kind::Sensitive,
              .doubt = "the sizes of its results depend on rounding, or on the dtype"};
    is_gross_ = true;
    return {Kind::Differs, {std::move(mismatch)}};
  }

  Agreement of_tensor(std::size_t index) {
    const at::Tensor& tensor = actual_.tensors[index];
    if (!has_numbers(exact_, index)) {
      const at::Tensor& exact = exact_.tensors[index];
      const bool by_shape = tensor.defined() && tensor.sizes() != exact.sizes();
      return of_other_form(mismatch_at(
          index, by_shape ? fmt::format("has shape [{}], not [{}]", fmt::join(tensor.sizes(), ","),
                                        fmt::join(exact.sizes(), ","))
                          : form_difference(tensor, exact).value_or("")));
    }
    const Deviation rounded = deviation_from(exact_, index);
    if (rounded.offenders().empty())
      return rounded.has_exact_numbers() ? Agreement{Kind::Rounding}
                                         : Agreement{.kind = Kind::Unavailable, .doubt = "it gives only NaN"};
    Deviation deviation = rounded;
    widen(deviation, index);
    if (const auto offenders = deviation.offenders(); !offenders.empty())
      return {Kind::Differs, {describe(deviation, offenders, index)}};
    if (auto mismatch = ruin(rounded, index)) return {Kind::Differs, {*std::move(mismatch)}};
    if (!deviation.would_pass_zeros() || deviation.typical_size() == 0) return {Kind::Rounding};
    return {.kind = Kind::Sensitive,
            .doubt =
                mismatch_at(index, "is so small or so sensitive to rounding that zeros would pass too").text};
  }

  Mismatch describe(const Deviation& deviation, const std::vector<std::size_t>& offenders,
                    std::size_t index) {
    Mismatch mismatch = mismatch_at(index, deviation.describe(offenders));
    mismatch.error_map = deviation.map_of(offenders);
    const std::size_t worst = deviation.worst_of(offenders);
    mismatch.is_not_finite = !std::isfinite(deviation.actual[worst]);
    if (!std::isfinite(deviation.exact[worst])) {
      mismatch.doubt = "the exact result is not finite, and a kernel may choose what to give then";
    } else if (!is_inexact(actual_.tensors[index]) && !allowance_.has_finite_inputs()) {
      mismatch.doubt = "an input is not finite, and a kernel may choose where that ranks";
    } else if (mismatch.is_not_finite && epsilon_of(trial_) == kHalfEpsilon) {
      mismatch.doubt = "an intermediate result may be beyond the narrow range of float16";
    } else if (standard_.source == Source::Own && is_result(index) && deviation.has_only_negated_vectors()) {
      mismatch.doubt = "whole rows or columns are negated, as eigenvectors may be; a spec can allow that";
    }
    is_gross_ = is_gross_ || deviation.errors[worst] > kGross * deviation.bounds[worst];
    return mismatch;
  }

  /// Rounding the inputs would explain it, but they are exact, and in float32 the result would be right. That
  /// counts on a call that somebody gave, and under autocast if the result claims to be float32.
  std::optional<Mismatch> ruin(const Deviation& deviation, std::size_t index) const {
    const Call& call = trial_.call();
    const bool is_given =
        call.origin == Origin::Given && call.invented - Invented::Values == Invented::Nothing;
    const bool is_hidden = call.context.autocast && epsilon_of(actual_.tensors[index]) == kSingleEpsilon &&
                           std::ranges::none_of(trial_.arguments().originals(), is_low_precision);
    if (!twin_ || !allowance_.is_half() || !is_result(index) || !is_inexact(actual_.tensors[index]) ||
        (!is_given && !is_hidden) || !deviation.is_ruined() ||
        deviation.typical_size() < allowance_.absolute_in_single())
      return std::nullopt;
    if (peer_ && *peer_ && has_numbers(**peer_, index)) {
      Deviation of_peer = deviation;
      std::ranges::transform(numbers_at(**peer_, index), deviation.exact, of_peer.errors.begin(), distance);
      if (!of_peer.offenders().empty()) return std::nullopt;
    }
    Mismatch mismatch = mismatch_at(index, deviation.describe(deviation.offenders()));
    mismatch.error_map = deviation.map_of(deviation.offenders());
    mismatch.text += "; something that needs more digits is computed in half precision";
    if (!peer_) mismatch.doubt = "the result is so sensitive here that any use of autocast would ruin it";
    return mismatch;
  }

  const Trial& trial_;
  const Standard& standard_;
  const Outputs& actual_;
  Allowance allowance_;
  Variant twin_;
  std::optional<Attempt<Outputs>> peer_;
  Outputs exact_;
  std::optional<std::vector<Outputs>> neighbours_;
  std::optional<Outputs> in_single_;
  bool is_gross_ = false;
};

/// Values that somebody chose may have a structure that matters, such as a large mean, so they keep their
/// ratios.
Variant fresh_draw(const Trial& trial, std::uint64_t number) {
  std::vector<Value> values = trial.values();
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
    if (!trial.subject().claims.argument(trial.argument_name(slot)).bounded)
      redraw_nearby(tensor_at(values, trial.slots()[slot]), number,
                    /*keeps_ratios=*/trial.call().origin == Origin::Given);
  }
  return with_other_seed(trial, std::move(values), number);
}

/// Takes out the mismatches that a fresh draw does not show. One that cannot be compared refutes nothing.
void confirm(const Trial& trial, const Standard& standard, std::vector<Mismatch>& mismatches) {
  for (std::uint64_t number = 0; number < kFreshDraws && !mismatches.empty(); ++number) {
    const Variant fresh = fresh_draw(trial, number);
    const Attempt<Outputs> actual = fresh && fresh->accepted() ? standard.judged(*fresh) : Raised{};
    if (!actual) continue;
    const Agreement again = Measurement(*fresh, standard, *actual).run();
    std::erase_if(mismatches, [&](const Mismatch& one) {
      return again.kind != Kind::Unavailable &&
             std::ranges::count(again.mismatches, one.tensor, &Mismatch::tensor) == 0;
    });
  }
}

}  // namespace

Agreement agree(const Trial& trial, const Standard& standard) {
  const Attempt<Outputs> actual = standard.judged(trial);
  if (!actual)
    return {.kind = Kind::Unrepeatable, .doubt = "it raises when run again: " + actual.raised().message};
  Measurement measurement(trial, standard, *actual);
  Agreement agreement = measurement.run();
  if (!agreement.differs() || standard.source == Source::Recorded) return agreement;
  if (depends_on_seed(trial) && is_repeatable(results_of(trial)))
    return {.kind = Kind::Unrepeatable, .doubt = "its results are random"};
  // Against a reference, results that vary are wrong as well.
  if (standard.source == Source::Own && !is_repeatable(results_of(trial)))
    return {.kind = Kind::Unrepeatable, .doubt = "its results differ between identical executions"};
  if (tamed(trial.values(), kNearOverflow))
    return {.kind = Kind::Sensitive, .doubt = "its results differ, but on values near overflow"};
  if (!measurement.is_gross()) confirm(trial, standard, agreement.mismatches);
  if (!agreement.mismatches.empty()) return agreement;
  return {.kind = Kind::Sensitive,
          .doubt = "its results differ a little, but not on a fresh draw of the values"};
}

}  // namespace opvet
