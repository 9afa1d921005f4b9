// The floor under the compliance checks: the same executions on plain tensors, with nothing checked. For each
// check it prints the number of executions, their time, and the time of the check itself.
#include <ATen/Parallel.h>
#include <fmt/format.h>

#include <chrono>
#include <map>

#include "checker/checks.h"
#include "checker/derivatives/derivatives.h"
#include "checker/judge/findings.h"
#include "model/calls_file.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

struct Cost {
  std::int64_t runs = 0;
  double plain = 0;
  double checked = 0;
};

double time_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void execute_plainly(std::string_view check, const Trial& trial, std::int64_t runs) {
  const bool differentiates = check != "forward" && check != "mode";
  const Indices slots = differentiates ? derivatives(trial).slots() : Indices{};
  const Tensors tangents = random_tangents(trial, slots);
  std::optional<Graph> graph;
  Tensors incoming;
  for (std::int64_t run = 0; run < runs; ++run) {
    if (!differentiates) {
      execute(trial);
    } else if (check == "forward-ad") {
      push_forward(trial, trial.arguments().fresh(), slots, fresh_copies(tangents));
    } else {
      // As in the check, one forward pass serves each choice of the incoming gradients.
      if (!graph || check != "backward" ||
          run % (std::int64_t{1} << std::min<std::size_t>(incoming.size(), 32)) == 0) {
        graph = *record_graph(trial, trial.arguments().fresh(), slots);
      }
      if (incoming.empty()) incoming = random_gradients(trial, *graph);
      if (check == "backward") {
        gradients(trial, *graph, fresh_copies(incoming));
      } else {
        const Graph second = *record_gradients(trial, *graph, fresh_copies(incoming));
        gradients(trial, second, random_gradients(trial, second));
      }
    }
  }
}

void measure(const std::string& path) {
  at::set_num_threads(1);
  const Settings settings{.rules = RuleSet::parse({"composite"})};
  std::map<std::string_view, Cost> costs;
  Monitor monitor;
  for (const auto& [call, where] : read_calls_file(path)) {
    const Subject subject = operator_subject(get_operator(call.op));
    const Trial trial(subject, call, settings, monitor);
    if (!trial.accepted()) continue;
    for (const Check* check : selected_checks(settings)) {
      Findings findings;
      Cost& cost = costs[check->name];
      cost.checked += time_of([&] { check->run(trial, findings); });
      const std::int64_t runs = findings.outcome().runs;
      cost.plain += time_of([&] { execute_plainly(check->name, trial, runs); });
      cost.runs += runs;
    }
  }
  for (const auto& [name, cost] : costs)
    fmt::print("{} {} {} {}\n", name, cost.runs, cost.plain, cost.checked);
}

}  // namespace
}  // namespace opvet

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  opvet::measure(argv[1]);
  return 0;
}
