#include "checker/weigh.h"

#include <algorithm>
#include <map>

#include "checker/compare/memory.h"
#include "checker/compare/values.h"
#include "checker/inherited.h"
#include "checker/judge/severity.h"
#include "checker/run/execute.h"
#include "checker/run/inference.h"
#include "checker/variants/layouts.h"
#include "checker/variants/vary.h"
#include "subclass_wrapper/blame.h"

namespace opvet {
namespace {

/// Of the calls that show one fault, this many are examined in the hope of one on which it counts fully.
constexpr int kMostExamined = 6;

bool is_rejected_by_its_fake(const Trial& trial) {
  if (!trial.info().has_kernel("Meta") || !can_infer(trial) || trial.call().context.autocast) return false;
  const Inference inference = infer(trial);
  return inference.answer == Inference::Answer::Rejected && is_on_purpose(inference.raised, trial.info());
}

/// What a wrong layout or uninitialised memory puts there is the fault, and says nothing against the guess.
bool has_results_that_are_not_finite(const Trial& trial) {
  if (!trial.accepted() || is_finite(trial.expected())) return false;
  const Variant plain = vary_zeroed(trial, all_contiguous(trial.values()));
  return plain && plain->accepted() && !is_finite(plain->expected());
}

bool has_empty_results(const Trial& trial) {
  const auto is_empty = [](const at::Tensor& result) { return is_dense(result) && result.numel() == 0; };
  return trial.accepted() && !trial.expected().tensors.empty() &&
         std::ranges::all_of(trial.expected().tensors, is_empty);
}

/// As spectral_norm does in training. Its derivatives take them for constants, and vmap cannot write them.
bool updates_its_buffers(const Trial& trial) {
  if (std::ranges::none_of(trial.slots(), &Slot::is_held)) return false;
  const Tensors inputs = trial.arguments().fresh();
  const std::vector<Snapshot> before(inputs.begin(), inputs.end());
  execute(trial, inputs);
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (trial.slots()[slot].is_held && before[slot].change(inputs[slot])) return true;
  }
  return false;
}

void question_the_call(const Trial& trial, Sighting& sighting) {
  Finding& finding = sighting.finding;
  if ((finding.rule == Rule::AutogradSecond || finding.rule == Rule::TransformVmap) &&
      updates_its_buffers(trial))
    return mark_exotic(finding,
                       "the Module updates its buffers, which vmap and a second derivative cannot follow");
  if (finding.standing != Standing::Ordinary || (sighting.raised && is_broken_code(*sighting.raised))) return;
  if (trial.call().origin == Origin::Guessed && !sighting.has_finite_truth &&
      has_results_that_are_not_finite(trial)) {
    mark_exotic(finding, "the call was guessed, and its results are not finite");
  } else if (trial.call().origin == Origin::Guessed && finding.symptom == Symptom::Raises &&
             has_empty_results(trial)) {
    mark_exotic(finding, "the call was guessed, and its results are empty");
  } else if (!is_vouched_for(trial.call()) && is_rejected_by_its_fake(trial)) {
    mark_exotic(finding, "the operator's own Meta or fake kernel rejects the call");
  }
}

void examine(const Trial& checked, Sighting& sighting) {
  Finding& finding = sighting.finding;
  if (sighting.raised && finding.location.empty()) finding.location = blame(sighting.raised->backtrace);
  if (finding.symptom == Symptom::Harmless) return;
  const Trial trial(checked.subject(), finding.call, checked.settings(), checked.monitor());
  question_the_call(trial, sighting);
  find_cause(trial, sighting);
  grade(finding);
}

Finding weigh_one_fault(const Trial& checked, std::vector<Sighting*> sightings) {
  const auto promise = [](const Sighting* one) {
    return std::pair(one->finding.severity, one->finding.standing != Standing::Exotic);
  };
  const std::vector<Sighting*> in_order = sightings;
  std::ranges::stable_sort(sightings, std::greater(), promise);
  Sighting* best = nullptr;
  for (int examined = 0; Sighting* next : sightings) {
    if (best != nullptr && next->finding.severity <= best->finding.severity) break;
    if (!next->cause_is_known && ++examined > kMostExamined) break;
    examine(checked, *next);
    if (best == nullptr || next->finding.severity > best->finding.severity) best = next;
  }
  Finding finding = best->finding;
  for (const Sighting* other : in_order) add_details(finding, other->finding);
  return finding;
}

}  // namespace

std::vector<Finding> weigh(const Trial& checked, std::deque<Sighting> sightings) {
  std::map<std::pair<Rule, std::string>, std::vector<Sighting*>> by_id;
  for (Sighting& sighting : sightings) {
    if (checked.wants(sighting.finding.rule))
      by_id[{sighting.finding.rule, sighting.finding.concerns}].push_back(&sighting);
  }
  std::vector<Finding> findings;
  for (auto& [id, same] : by_id) findings.push_back(weigh_one_fault(checked, std::move(same)));
  return findings;
}

}  // namespace opvet
