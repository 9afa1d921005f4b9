// The same logical call in other layouts, one tensor at a time, each compared with the contiguous call.
#include <algorithm>
#include <set>

#include "checker/core/compare.h"
#include "checker/core/retype.h"
#include "checker/reference/derivative.h"
#include "checker/reference/layouts.h"
#include "checker/reference/likeness.h"
#include "checker/reference/numbers.h"
#include "checker/reference/reference_checks.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

using Values = std::vector<Value>;

/// Of a list of arguments or of outputs, the first stand for the rest.
constexpr int kMostElements = 3;

/// What `view` raises. From a backward formula it is an accident, not a rejection.
constexpr std::string_view kViewFailure = "view size is not compatible";

/// Its layout can change without changing what the call means.
bool is_movable(const TensorValue& tensor, const Slot& slot) {
  return tensor.layout == Layout::Strided && tensor.storage.empty() && element_count(tensor.shape) > 0 &&
         kind_of(tensor.dtype) != DtypeKind::Quantized && !(slot.written && may_overlap(tensor));
}

Outputs outputs_of(const Trial& trial) {
  if (!trial.accepted()) throw std::runtime_error(trial.rejection().message);
  return trial.expected();
}

/// Elements that share an address have one gradient between them, which a formula may share out in any way.
/// This adds up the gradients of those that do so in `variant`.
Observer pooled(const Observer& gradients_of, const Trial& variant) {
  return [gradients_of, &variant](const Trial& trial) {
    Outputs gradients = gradients_of(trial);
    for (std::size_t i = 0; i < gradients.tensors.size(); ++i) {
      const Slot& slot = variant.slots()[static_cast<std::size_t>(gradients.places[i].slot)];
      const TensorValue& tensor = tensor_at(variant.values(), slot);
      if (!may_overlap(tensor) || !is_dense(gradients.tensors[i])) continue;
      Shape repeated;
      for (std::int64_t dimension = 0; const std::int64_t stride : *tensor.strides) {
        if (stride == 0) repeated.push_back(dimension);
        ++dimension;
      }
      gradients.tensors[i] = gradients.tensors[i].sum(repeated);  // Over all dimensions if there is none.
    }
    return gradients;
  };
}

/// Where an `out` is resized by the call, gives it its final shape, so that it has a layout to change.
void size_outs(const Trial& trial, Values& values) {
  const Outputs& outputs = trial.expected();
  for (std::size_t i = 0; i < outputs.tensors.size(); ++i) {
    if (outputs.places[i].slot < 0 || !is_dense(outputs.tensors[i])) continue;
    const Slot& slot = trial.slots()[static_cast<std::size_t>(outputs.places[i].slot)];
    TensorValue& tensor = tensor_at(values, slot);
    if (!slot.is_out || !tensor.storage.empty() || outputs.tensors[i].sizes() == tensor.shape) continue;
    tensor = {.dtype = tensor.dtype, .shape = outputs.tensors[i].sizes().vec()};
    draw_missing_data(tensor, trial.seed());
  }
}

class LayoutCheck {
 public:
  LayoutCheck(const Trial& trial, OperatorResult& result)
      : trial_(trial), result_(result), values_(trial.values()) {}

  Outcome run() {
    Indices odd;
    for (std::size_t slot = 0; slot < trial_.slots().size(); ++slot) {
      TensorValue& tensor = tensor_at(values_, trial_.slots()[slot]);
      if (!is_movable(tensor, trial_.slots()[slot]) || is_contiguous(tensor)) continue;
      odd.push_back(slot);

      tensor = made_contiguous(std::move(tensor));
    }
    if (trial_.settings().variants) size_outs(trial_, values_);
    contiguous_ = with(values_);
    if (!contiguous_ || !contiguous_->accepted())
      return Outcome::inconclusive("it rejects contiguous tensors");

    compare_given(odd);
    for (std::size_t slot = 0; trial_.settings().variants && slot < trial_.slots().size(); ++slot)
      vary_slot(slot);
    if (has_backward()) vary_incoming_gradients();

    if (!hindrance_.empty()) return Outcome::inconclusive(hindrance_);
    if (runs_ > 0) return Outcome::pass(runs_, doubt_);
    return doubt_.empty() ? Outcome::not_applicable("no tensor has another layout to try")
                          : Outcome::inconclusive(doubt_);
  }

 private:
  /// One comparison: a trial and how it is observed, against a reference and how that is.
  struct Experiment {
    std::string concerns;
    std::string when;  ///< `x is transposed`
    std::optional<std::size_t> slot;
    bool of_gradients = false;
    Observer observe;
    Observer observe_reference;
  };

  std::unique_ptr<Trial> with(Values values) const {
    auto variant = trial_.variant(std::move(values));
    if (variant) variant->fill = Fill::Zero;  // Uninitialised memory has its own rule.
    return variant;
  }

  Values replaced(std::size_t slot, TensorValue tensor) const {
    Values values = values_;
    tensor_at(values, trial_.slots()[slot]) = std::move(tensor);
    return values;
  }

  const Derivative& derivative() const { return trial_.shared<Derivative>(); }
  bool has_backward() const { return derivative().state() == Derivative::State::Runs; }
  bool is_settled(const std::string& concerns) const {
    return !hindrance_.empty() || faulty_.contains(concerns);
  }

  /// Later calls of an operator take turns at the arrangements.
  bool is_due(const Relayout& arrangement, std::size_t tensor) const {
    const auto turn =
        (&arrangement - all_arrangements().data()) + trial_.position() + static_cast<int>(tensor);
    return deserves_all_variants(trial_) || turn % 3 == 0;
  }

  Outputs gradients_of(const Trial& trial, const Derivative::Incoming& incoming) const {
    Outputs gradients;
    gradients.tensors =
        derivative().pull_back(trial, trial.arguments().fresh(), derivative().slots(), incoming);
    for (const std::size_t slot : derivative().slots())
      gradients.places.push_back({.slot = static_cast<int>(slot)});
    return gradients;
  }

  Observer usual_gradients() {
    return [this](const Trial& trial) {
      const auto compute = [&] { return gradients_of(trial, Derivative::random_incoming(trial.seed())); };
      if (&trial != contiguous_.get()) return compute();
      if (!contiguous_gradients_) contiguous_gradients_ = compute();
      return *contiguous_gradients_;
    };
  }

  void compare_given(const Indices& odd) {
    std::vector<std::string> names;
    for (const std::size_t slot : odd) {
      const std::string& name = trial_.slots()[slot].name;
      compare_call(replaced(slot, tensor_at(trial_.values(), trial_.slots()[slot])), *contiguous_,
                   {argument_name(trial_, slot), name + " is not contiguous", slot}, /*with_gradients=*/true);
      names.push_back(name);
    }
    if (odd.size() > 1 && faulty_.empty()) {
      compare_call(trial_.values(), *contiguous_,
                   {"", fmt::format("{} are not contiguous", fmt::join(names, ", ")), odd[0]},
                   /*with_gradients=*/true);
    }
  }

  void vary_slot(std::size_t slot) {
    const Slot& place = trial_.slots()[slot];
    const TensorValue& tensor = tensor_at(values_, place);
    if (!is_movable(tensor, place) || place.element >= kMostElements) return;
    const std::string& argument = argument_name(trial_, slot);
    const bool may_repeat =
        !place.written && trial_.subject().claims.argument(argument).structure == Structure::General;
    for (const Relayout& arrangement : all_arrangements()) {
      if (is_settled(argument) || !is_due(arrangement, slot) || (arrangement.repeats_values && !may_repeat))
        continue;
      const auto arranged = arrangement.apply(tensor);
      if (!arranged) continue;
      const auto repeated =
          arrangement.repeats_values ? with(replaced(slot, made_contiguous(*arranged))) : nullptr;
      if (arrangement.repeats_values && !repeated) continue;
      compare_call(replaced(slot, *arranged), repeated ? *repeated : *contiguous_,
                   {argument, fmt::format("{} is {}", place.name, arrangement.adjective), slot},
                   arrangement.common || trial_.call().origin == Origin::Given);
    }
  }

  void compare_call(Values values, const Trial& reference, Experiment experiment, bool with_gradients) {
    const auto variant = is_settled(experiment.concerns) ? nullptr : with(std::move(values));
    if (!variant) return;
    experiment.observe = experiment.observe_reference = outputs_of;
    if (!compare(*variant, reference, experiment) || !with_gradients || !has_backward()) return;
    experiment.of_gradients = true;
    experiment.observe = experiment.observe_reference = pooled(usual_gradients(), *variant);
    compare(*variant, reference, experiment);
  }

  void vary_incoming_gradients() {
    const Derivative::Incoming usual = Derivative::random_incoming(trial_.seed());
    for (std::size_t output = 0; output < std::min<std::size_t>(derivative().outputs().size(), kMostElements);
         ++output) {
      const at::Tensor& like = derivative().observed()[output];
      if (!is_dense(like) || like.numel() == 0) continue;
      const auto with_incoming = [&](const TensorValue& value) -> Observer {
        return [&, value](const Trial& trial) {
          return gradients_of(trial, [&](std::size_t position, const at::Tensor& tensor) {
            return position == output ? to_tensor(value) : usual(position, tensor);
          });
        };
      };
      const TensorValue gradient = made_contiguous(from_tensor(usual(output, like)));
      const std::string& name = derivative().output_name(output);
      const std::string concerns = "grad of " + without_element(name);
      for (const Relayout& arrangement : all_arrangements()) {
        const auto arranged =
            is_settled(concerns) || !is_due(arrangement, output) ? std::nullopt : arrangement.apply(gradient);
        if (!arranged) continue;
        compare(*contiguous_, *contiguous_,
                {concerns, fmt::format("the incoming gradient of {} is {}", name, arrangement.adjective),
                 std::nullopt,
                 /*of_gradients=*/true, with_incoming(*arranged),
                 arrangement.repeats_values ? with_incoming(made_contiguous(*arranged)) : usual_gradients()});
      }
    }
  }

  /// Whether both ran, and agreed.
  bool compare(const Trial& variant, const Trial& reference, const Experiment& experiment,
               bool may_retry = true) {
    std::optional<Outputs> expected;
    std::optional<Outputs> actual;
    try {
      expected = experiment.observe_reference(reference);
      actual = experiment.observe(variant);
    } catch (const std::exception&) {
      const std::string message = describe_exception().message;
      if (expected && experiment.of_gradients && message.find(kViewFailure) != std::string::npos) {
        report(variant, experiment, "backward raises: " + message);
      } else if (expected) {
        doubt_ = fmt::format("it rejects the call when {}", experiment.when);
      }
      return false;
    }

    const Likeness found =
        likeness(*actual, *expected, reference, experiment.observe_reference, experiment.slot);
    if (found.kind == Likeness::Kind::Same) {
      ++runs_;
      return true;
    }
    if (!is_repeatable(reference) || depends_on_seed(reference)) {
      hindrance_ = "its results are random";
    } else if (found.kind == Likeness::Kind::Different) {
      if (!retry_tamed(variant, reference, experiment))
        report(variant, experiment, (experiment.of_gradients ? "the gradient of " : "") + found.text);
    } else {
      doubt_ = fmt::format("its results differ when {}, but also when the input is rounded otherwise",
                           experiment.when);
      if (may_retry && experiment.slot) retry_off_round_numbers(variant, reference, experiment);
    }
    return false;
  }

  /// Which intermediate result overflows depends on the order of the arithmetic, so on extreme values a
  /// difference counts only if ordinary ones show it too. False if there are none.
  bool retry_tamed(const Trial& variant, const Trial& reference, const Experiment& experiment) {
    auto values = tamed(variant.values(), kNearOverflow);
    if (!values) return false;
    const auto other_variant = with(std::move(*values));
    const auto other_reference = with(tamed(reference.values(), kNearOverflow).value_or(reference.values()));
    if (other_variant && other_reference)
      compare(*other_variant, *other_reference, experiment, /*may_retry=*/false);
    if (!faulty_.contains(experiment.concerns))
      doubt_ = fmt::format("its results differ when {}, but only on values near overflow", experiment.when);
    return true;
  }

  /// An operator such as `floor` is sensitive at every round number, and at no value near one.
  void retry_off_round_numbers(const Trial& variant, const Trial& reference, const Experiment& experiment) {
    const auto shifted = [&](const Trial& trial) {
      Values values = trial.values();
      TensorValue& tensor = tensor_at(values, trial.slots()[experiment.slot.value_or(0)]);
      tensor = off_round_numbers(std::move(tensor));
      return with(std::move(values));
    };
    const auto other_variant = shifted(variant);
    const auto other_reference = shifted(reference);
    if (other_variant && other_reference)
      compare(*other_variant, *other_reference, experiment, /*may_retry=*/false);
  }

  void report(const Trial& variant, const Experiment& experiment, const std::string& what) {
    const std::string text = fmt::format("depends on layout: when {}, {}", experiment.when, what);
    add_finding(result_.findings, experiment.of_gradients
                                      ? derivative_finding(variant, derivative().slots(), Rule::LayoutStrided,
                                                           experiment.concerns, text)
                                      : variant.finding(Rule::LayoutStrided, experiment.concerns, text));
    faulty_.insert(experiment.concerns);
    ++runs_;
  }

  const Trial& trial_;
  OperatorResult& result_;
  Values values_;  ///< Contiguous.
  std::unique_ptr<Trial> contiguous_;
  std::optional<Outputs> contiguous_gradients_;
  std::set<std::string> faulty_;
  std::int64_t runs_ = 0;
  std::string doubt_;      ///< What limits a pass.
  std::string hindrance_;  ///< Why no comparison means anything.
};

}  // namespace

Outcome check_layout(const Trial& trial, OperatorResult& result) {
  if (trial.subject().is_random()) return Outcome::not_applicable("it is random");
  if (trial.call().context.autocast || epsilon_of(trial) > kSingleEpsilon) {
    return Outcome::not_applicable("values are compared only in single and double precision");
  }
  return LayoutCheck(trial, result).run();
}

}  // namespace opvet
