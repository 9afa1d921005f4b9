#include "checker/inherited.h"

#include <algorithm>

#include "checker/checks.h"
#include "checker/derivatives/derivatives.h"
#include "checker/run/inner_calls.h"
#include "checker/variants/vary.h"
#include "op_registry/registry.h"
#include "op_registry/spec/spec_set.h"

namespace opvet {
namespace {

constexpr std::size_t kMostInnerCalls = 200;
constexpr std::size_t kMostArguments = 4;

class InnerCallsMonitor final : public SideMonitor {
 public:
  using SideMonitor::SideMonitor;

  bool follows_inner_calls() const override { return true; }
  void entering(const Call& inner) override {
    if (calls.size() < kMostInnerCalls && std::ranges::find(calls, inner) == calls.end())
      calls.push_back(inner);
  }

  std::vector<Call> calls;
};

std::vector<Call> inner_calls_of(const Trial& trial, const Indices& differentiated) {
  InnerCallsMonitor monitor(trial.monitor());
  const Trial followed(trial.subject(), trial.call(), trial.settings(), monitor);
  const Attempt<Graph> graph = record_graph(followed, followed.arguments().fresh(), differentiated);
  // The formula of one of ATen's operators is its own, whatever it calls.
  if (graph && !graph->differentiable.empty() && !differentiated.empty() && !trial.info().is_aten())
    gradients(followed, *graph, random_gradients(followed, *graph));
  return std::move(monitor.calls);
}

/// A waiver says that the operator does this on purpose, so its caller is to blame for relying on it:
/// `as_strided` reads the storage, and `empty` is uninitialised. A derivative that is off on purpose, such as
/// a straight-through estimate, is what the caller asked for. So is all that a namesake does.
bool is_its_purpose(const Claims& claims, Rule rule) {
  return rule != Rule::AutogradWrong &&
         std::ranges::any_of(claims.waivers, [&](const Waiver& waiver) { return waiver.rules.has(rule); });
}

bool is_like(const Finding& inner, const Finding& outer) {
  return inner.rule == outer.rule && inner.symptom == outer.symptom &&
         inner.concerns.empty() == outer.concerns.empty() &&
         inner.concerns.starts_with("grad of ") == outer.concerns.starts_with("grad of ");
}

/// What is a refusal from PyTorch's own formula is no fault there, and an accident to the caller.
bool has_derivative_that_raises(const Trial& inner, const Raised& raised) {
  const auto is_it = [&](const std::optional<Raised>& own) {
    return own && raised.text.find(own->message) != std::string::npos;
  };
  const Derivatives& analysis = derivatives(inner);
  return is_it(analysis.raised()) || (can_have_tangents(inner, analysis.slots()) &&
                                      is_it(push_forward(inner, analysis.slots()).failure()));
}

bool shows_it_alone(const Trial& inner, const Sighting& sighting) {
  if (sighting.raised && has_derivative_that_raises(inner, *sighting.raised)) return true;
  Findings findings;
  if (!inner.accepted()) findings.rejected(inner, Promise::Nobody);
  for (const Check* check : selected_checks(inner.settings())) {
    if (inner.accepted() || check->takes_rejected) check->run(inner, findings);
  }
  return std::ranges::any_of(findings.sightings(),
                             [&](const Sighting& found) { return is_like(found.finding, sighting.finding); });
}

/// A Module's parameters require grad and have no tangent, so a derivative in one argument alone counts too.
bool shows_it_in_one_argument(const Trial& inner, const Sighting& sighting) {
  const Indices marked = inner.marked();
  for (std::size_t i = 0; marked.size() > 1 && i < std::min(marked.size(), kMostArguments); ++i) {
    const Variant one = vary(inner, requiring_grad(inner, inner.values(), {marked[i]}));
    if (one && shows_it_alone(*one, sighting)) return true;
  }
  return false;
}

/// Empty if there is none.
std::string inner_operator_at_fault(const Trial& trial, const Sighting& sighting) {
  const Rule rule = sighting.finding.rule;
  // A composite check leaves it out of its findings' calls that it made arguments require grad.
  const Indices differentiated =
      name_of(rule).starts_with("composite/") ? derivatives(trial).slots() : trial.marked();
  Settings settings = trial.settings();
  settings.rules = {rule};
  settings.variants = false;
  SideMonitor monitor(trial.monitor());
  for (Call& call : inner_calls_of(trial, differentiated)) {
    const OperatorInfo& info = get_operator(call.op);
    const Subject subject = operator_subject(info, SpecSet::built_in().claims_for(info));
    if (is_its_purpose(subject.claims, rule) && !is_named_after(trial.info(), info.name)) continue;
    std::string unbuildable;
    const std::unique_ptr<Trial> inner =
        make_trial(subject, std::move(call), settings, monitor, 0, unbuildable);
    if (inner && (shows_it_alone(*inner, sighting) || shows_it_in_one_argument(*inner, sighting)))
      return info.name;
  }
  return {};
}

}  // namespace

void find_cause(const Trial& trial, Sighting& sighting) {
  Finding& finding = sighting.finding;
  const OperatorInfo& info = trial.info();
  const bool by_formula = finding.cause != finding.op && finding.cause.find("::") == std::string::npos;
  if (by_formula && info.is_aten()) finding.cause = finding.op;
  // Whoever gives a call of one of ATen's operators is asking about PyTorch itself.
  const bool is_as_given =
      finding.standing != Standing::Exotic && finding.invented - Invented::Reduced == Invented::Nothing;
  if (info.is_aten() && trial.call().origin == Origin::Given && is_as_given) return;
  if (sighting.cause_is_known) {
    finding.inherited = finding.cause != finding.op && (by_formula || can_inherit_from(info, finding.cause));
  } else if (std::string cause = inner_operator_at_fault(trial, sighting); !cause.empty()) {
    finding.cause = std::move(cause);
    finding.inherited = true;
  }
}

}  // namespace opvet
