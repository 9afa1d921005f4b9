// autograd/mutation: backward must only read what it is given. A saved tensor that is neither an argument nor
// a result is out of reach, so a write to it is seen in a second pass over the same graph.
#include <fmt/format.h>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/compare/memory.h"
#include "checker/derivatives/failure.h"

namespace opvet {
namespace {

struct Watched {
  at::Tensor tensor;
  Snapshot before;
  std::string concerns;
  std::string name;
};

void report(const Trial& trial, const std::string& concerns, const std::string& text, Findings& findings) {
  derivative_fault(trial, derivatives(trial).slots(),
                   {Rule::AutogradMutation, concerns, "has a backward that " + text}, findings);
}

void check_second_pass(const Trial& trial, const Graph& graph, const Outputs& first, Findings& findings) {
  const Derivatives& analysis = derivatives(trial);
  const Attempt<Outputs> second = analysis.gradients_from(trial, graph);
  if (!second && is_about(second.raised(), Topic::Overwritten))
    report(trial, "a saved tensor", "writes a saved tensor, so a second pass over the graph raises",
           findings);
  if (!second) return;
  const Observer afresh = [&](const Trial& one) { return analysis.gradients_of(one); };
  const Agreement agreement = agree(*second, {trial, first, afresh}, Noise::Reordered);
  if (agreement.differs()) {
    report(
        trial, "a saved tensor",
        "changes what forward saved: in a second pass over the graph, " + agreement.mismatches.front().text,
        findings);
  }
}

}  // namespace

void check_backward_writes(const Trial& trial, Findings& findings) {
  if (!has_backward(trial, findings)) return;
  const Derivatives& analysis = derivatives(trial);
  const Tensors inputs = trial.arguments().fresh();
  const Attempt<Graph> graph = record_graph(trial, inputs, analysis.slots());
  if (!graph) return findings.undecided("it raises when run again: " + graph.raised().message);

  std::vector<Watched> watched;
  const auto watch = [&](const at::Tensor& tensor, const std::string& name, std::string_view kind) {
    if (is_dense(tensor))
      watched.push_back({tensor, Snapshot(tensor), without_element(name), fmt::format("{}{}", kind, name)});
    return tensor;
  };
  // A schema may declare state that backward updates, as an optimiser fused into it does.
  bool has_state = false;
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    has_state = has_state || trial.slots()[slot].written;
    if (!trial.slots()[slot].written) watch(inputs[slot], trial.slots()[slot].name, "the argument ");
  }
  for (std::size_t i = 0; i < graph->outputs.tensors.size(); ++i) {
    const Outputs::Place& place = graph->outputs.places[i];
    const bool is_workspace = output_claims(trial.subject(), place).defined == Defined::Opaque;
    if (place.slot < 0 && !is_workspace)
      watch(graph->outputs.tensors[i], output_name(place, trial.slots()), "");
  }
  const Attempt<Outputs> first =
      analysis.gradients_from(trial, *graph, [&](std::size_t position, const at::Tensor& output) {
        return watch(random_gradient(output, trial.seed(), position),
                     "grad of " + analysis.output_name(position), "the incoming ");
      });
  if (!first) return findings.undecided("backward raises when run again: " + first.raised().message);
  findings.compared();
  bool is_clean = true;
  for (const Watched& one : watched) {
    const auto change = one.before.change(one.tensor);
    if (change) report(trial, one.concerns, fmt::format("changes the {} of {}", *change, one.name), findings);
    is_clean = is_clean && !change;
  }
  if (!is_clean || has_state) return;
  // A backward may hand out a buffer that it fills again.
  check_second_pass(trial, *graph, copy_of(*first), findings);
}

}  // namespace opvet
