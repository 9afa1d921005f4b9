// Whether derivatives exist and run, in the call's own dtypes. What they compute is the gradient check's job.
#include <algorithm>
#include <set>

#include "checker/core/retype.h"
#include "checker/reference/derivative.h"
#include "checker/reference/numbers.h"
#include "checker/reference/reference_checks.h"

namespace opvet {
namespace {

/// Arguments and outputs are differentiated one at a time up to this many.
constexpr std::size_t kMostAlone = 6;

using Pass = std::function<void(const Trial&)>;

/// The call with all its floating and complex tensors in one dtype; null if they already are.
std::unique_ptr<Trial> without_dtype_mix(const Trial& trial) {
  std::set<Dtype> dtypes;
  for (const Slot& slot : trial.slots()) dtypes.insert(tensor_at(trial.values(), slot).dtype);
  std::erase_if(dtypes, [](Dtype dtype) { return !is_inexact(dtype); });
  if (dtypes.size() < 2) return nullptr;

  const bool complex = kind_of(*dtypes.rbegin()) == DtypeKind::Complex;
  std::vector<Value> values = in_precision(trial.values(), Dtype::Float64);
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    if (complex && is_inexact(tensor.dtype)) tensor = with_dtype(tensor, Dtype::Complex128);
  }
  return trial.variant(std::move(values));
}

/// A failure that needs a mix of dtypes, or autocast, is the dtype checks' to report.
bool is_due_to_dtypes(const Trial& trial, const Pass& pass) {
  auto uniform = without_dtype_mix(trial);
  if (trial.call().context.autocast) {
    Context context = trial.call().context;
    context.autocast.reset();
    uniform = trial.variant((uniform ? *uniform : trial).values(), context);
  }
  if (!uniform) return false;
  if (!uniform->accepted()) return true;
  try {
    pass(*uniform);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

class AutogradCheck {
 public:
  AutogradCheck(const Trial& trial, OperatorResult& result)
      : trial_(trial), derivative_(trial.shared<Derivative>()), result_(result) {}

  Outcome run() {
    const Derivative::State state = derivative_.state();
    if (state == Derivative::State::Missing) report_missing();
    if (state == Derivative::State::Raises) backward(derivative_.slots(), std::nullopt, "");
    if (state == Derivative::State::Runs) {
      ++runs_;
      if (goes_one_at_a_time()) backward_one_at_a_time();
    }
    if (!derivative_.slots().empty() &&
        (trial_.wants(Rule::AutogradRaises) || trial_.wants(Rule::AutogradNoTangent))) {
      forward();
    }
    return runs_ > 0 ? Outcome::pass(runs_) : Outcome::not_applicable(derivative_.reason());
  }

 private:
  bool goes_one_at_a_time() const {
    return trial_.wants(Rule::AutogradRaises) && deserves_all_variants(trial_);
  }

  /// The slots to differentiate alone: none if there is only one.
  Indices lone_slots() const {
    Indices slots = derivative_.slots();
    slots.resize(slots.size() > 1 ? std::min(slots.size(), kMostAlone) : 0);
    return slots;
  }

  void report_missing() {
    Finding finding = trial_.finding(Rule::AutogradMissing, "",
                                     "has a result that requires grad, but " + derivative_.reason());
    if (trial_.grad_is_implied()) finding.severity = Severity::Warning;
    add_finding(result_.findings, std::move(finding));
    ++runs_;
  }

  /// Whether the pass ran to its end. Reports it if it raised other than to refuse.
  bool attempt(const Pass& pass, std::string_view mode) {
    try {
      pass(trial_);
      ++runs_;
      return true;
    } catch (const std::exception&) {
      if (!trial_.wants(Rule::AutogradRaises) || is_refusal(describe_exception())) return false;
      const Raised raised = describe_exception(/*with_location=*/true);
      if (is_due_to_dtypes(trial_, pass)) return false;
      Finding finding =
          derivative_finding(trial_, derivative_.slots(), Rule::AutogradRaises, "",
                             fmt::format("accepts the call, but {} raises: {}", mode, raised.message));
      finding.location = raised.location;
      add_finding(result_.findings, std::move(finding));
      ++runs_;
      return false;
    }
  }

  void backward(const Indices& slots, std::optional<std::size_t> only_output, std::string_view when) {
    const auto incoming = [&](std::size_t position, const at::Tensor& output) {
      const bool wanted = only_output.value_or(position) == position;
      return wanted ? Derivative::random_incoming(trial_.seed())(position, output) : at::Tensor();
    };
    attempt(
        [&](const Trial& trial) { derivative_.pull_back(trial, trial.arguments().fresh(), slots, incoming); },
        fmt::format("backward{}", when));
  }

  void backward_one_at_a_time() {
    for (const std::size_t slot : lone_slots()) {
      backward({slot}, std::nullopt, fmt::format(" for {} alone", trial_.slots()[slot].name));
    }
    const std::size_t outputs = derivative_.outputs().size();
    for (std::size_t position = 0; outputs > 1 && position < std::min(outputs, kMostAlone); ++position) {
      backward(derivative_.slots(), position,
               fmt::format(" from {} alone", derivative_.output_name(position)));
    }
  }

  /// Whether any output got a tangent; nothing if forward AD raised.
  std::optional<bool> push_forward(const Indices& slots, std::string_view when) {
    const auto dense = [&](std::size_t slot) { return is_dense(trial_.arguments().originals()[slot]); };
    if (!std::ranges::all_of(slots, dense)) return std::nullopt;
    bool any = false;
    const auto pass = [&](const Trial& trial) {
      any =
          has_tangent(run_forward_ad(trial, trial.arguments().fresh(), slots, random_tangents(trial, slots)));
    };
    return attempt(pass, fmt::format("forward AD{}", when)) ? std::optional(any) : std::nullopt;
  }

  void forward() {
    const std::optional<bool> got_tangent = push_forward(derivative_.slots(), "");
    if (!got_tangent) return;
    if (*got_tangent && goes_one_at_a_time()) {
      for (const std::size_t slot : lone_slots()) {
        push_forward({slot}, fmt::format(" in {} alone", trial_.slots()[slot].name));
      }
    }
    if (!*got_tangent) {
      add_finding(
          result_.findings,
          trial_.finding(Rule::AutogradNoTangent, "",
                         "has no forward formula, and forward AD silently gives its result no tangent"));
    }
  }

  const Trial& trial_;
  const Derivative& derivative_;
  OperatorResult& result_;
  std::int64_t runs_ = 0;
};

}  // namespace

Outcome check_autograd(const Trial& trial, OperatorResult& result) {
  return AutogradCheck(trial, result).run();
}

}  // namespace opvet
