#include "checker/place.h"

#include <c10/util/ScopeExit.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "checker/compare/memory.h"
#include "checker/derivatives/derivatives.h"
#include "checker/run/dispatch_observer.h"
#include "checker/run/inference.h"
#include "checker/run/interpreter.h"
#include "checker/run/transformed.h"
#include "subclass_wrapper/blame.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

constexpr std::size_t kMostSteps = 200;

/// The author's lines that called an operator, in order.
struct Steps {
  Tensors watched;
  std::vector<Location> lines;
  Location first_write;  ///< Of a watched tensor.
  Location last_launch;
  /// Weak, so that they keep no memory, and yet no later storage has the address of one.
  std::vector<std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, Location>> made;
};

struct Step : at::ObserverContext {
  explicit Step(Location its_line) : line(std::move(its_line)) {}
  Location line;
};

// Observers are plain functions, so this is how they reach the steps.
thread_local Steps* recording = nullptr;

bool writes_watched(const at::RecordFunction& record) {
  const std::optional<c10::FunctionSchema> schema = record.operator_schema();
  bool writes = false;
  for (std::size_t i = 0; schema && i < std::min(schema->arguments().size(), record.inputs().size()); ++i) {
    const c10::AliasInfo* alias = schema->arguments()[i].alias_info();
    if (alias == nullptr || !alias->isWrite()) continue;
    for_each_tensor_in(record.inputs()[i], [&](const at::Tensor& written, int /*element*/) {
      writes = writes || std::ranges::any_of(recording->watched, [&](const at::Tensor& one) {
                 return share_memory(written, one);
               });
    });
  }
  return writes;
}

std::unique_ptr<at::ObserverContext> note_step(const at::RecordFunction& record) {
  if (recording == nullptr || recording->lines.size() == kMostSteps) return nullptr;
  const at::DisableRecordFunctionGuard unobserved;
  Location line = blame_author(Backtrace::capture());
  if (line.empty() || is_pytorchs_file(line.file)) return nullptr;
  if (recording->first_write.empty() && !recording->watched.empty() && writes_watched(record))
    recording->first_write = line;
  recording->lines.push_back(line);
  return std::make_unique<Step>(std::move(line));
}

void note_outputs(const at::RecordFunction& record, at::ObserverContext* context) {
  const auto* step = dynamic_cast<const Step*>(context);
  if (recording == nullptr || step == nullptr) return;
  for (const c10::IValue& output : record.outputs()) {
    if (output.isTensor() && has_memory(output.toTensor()))
      recording->made.emplace_back(output.toTensor().storage().getWeakStorageImpl(), step->line);
  }
}

std::unique_ptr<at::ObserverContext> note_launch(const at::RecordFunction& record) {
  if (recording != nullptr && std::string_view(record.name()) == kLaunchEvent)
    recording->last_launch = blame_author(Backtrace::capture());
  return nullptr;
}

template <class F>
Steps steps_of(const F& run, Tensors watched = {}) {
  Steps steps{std::move(watched)};
  const DispatchObserver operators(
      at::RecordFunctionCallback(note_step, note_outputs).needsInputs(true).needsOutputs(true));
  const DispatchObserver launches(at::RecordFunctionCallback(note_launch), at::RecordScope::USER_SCOPE);
  recording = &steps;
  const auto stop = c10::make_scope_exit([] { recording = nullptr; });
  run();
  if (!steps.last_launch.empty()) steps.lines = {steps.last_launch};
  return steps;
}

/// The tensors of the argument that the finding says is written against the rules.
Tensors wrongly_written(const Trial& trial, const Tensors& inputs, const Finding& finding) {
  Tensors written;
  if (!RuleSet{Rule::SchemaMutation, Rule::SchemaVersion, Rule::AutogradMutation}.has(finding.rule))
    return written;
  for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
    if (trial.argument_name(slot) == finding.concerns) written.push_back(inputs[slot]);
  }
  return written;
}

Steps steps_of_backward(const Trial& trial, const Finding& finding) {
  const Tensors inputs = trial.arguments().fresh();
  const Indices& slots = derivatives(trial).slots();
  const Attempt<Graph> graph = record_graph(trial, inputs, slots);
  if (!graph || slots.empty() || graph->differentiable.empty()) return {};
  const Tensors incoming = random_gradients(trial, *graph);
  Tensors watched = wrongly_written(trial, inputs, finding);
  if (finding.rule == Rule::AutogradMutation && watched.empty())
    watched = finding.concerns.starts_with("grad of ") ? incoming : graph->outputs.tensors;
  Attempt<Tensors> found = Raised{};
  Steps steps = steps_of([&] { found = gradients(trial, *graph, incoming); }, std::move(watched));
  // Each argument's gradient has a formula of its own.
  for (std::size_t i = 0; found && steps.last_launch.empty() && i < slots.size(); ++i) {
    if (finding.rule != Rule::AutogradWrong || trial.argument_name(slots[i]) != finding.concerns) continue;
    const at::Tensor& gradient = (*found)[i];
    const auto maker = std::ranges::find_if(steps.made, [&](const auto& one) {
      return has_memory(gradient) && one.first.lock().get() == gradient.storage().unsafeGetStorageImpl();
    });
    if (maker != steps.made.end()) steps.lines = {maker->second};
  }
  return steps;
}

/// A batch of one is enough to enter the rule.
void run_batched(const Trial& trial) {
  const Subject subject = transformed(trial, [](const TensorFunction& function, const Tensors& inputs) {
    return vmapped(function, inputs, BatchDimensions(inputs.size(), 0));
  });
  Tensors batch = trial.arguments().fresh();
  for (at::Tensor& tensor : batch) tensor = tensor.unsqueeze(0);
  execute(Trial(trial, subject), batch);
}

void run_decomposed(const Trial& trial, const Finding& finding) {
  for (const Decomposition& decomposition : interpreter().decompositions(trial.info())) {
    if (decomposition.is_a_compilers == finding.concerns.empty()) continue;
    Subject replaced = trial.subject();
    replaced.invoke = decomposition.invoke;
    execute(Trial(trial, replaced));
  }
}

Steps steps_of_part(const Trial& trial, const Finding& finding, CodePart part) {
  const auto only = [](Steps steps, bool first) {
    if (!steps.lines.empty()) steps.lines = {first ? steps.lines.front() : steps.lines.back()};
    return steps;
  };
  switch (part) {
    case CodePart::Backward: return steps_of_backward(trial, finding);
    case CodePart::FakeKernel: return can_infer(trial) ? steps_of([&] { infer(trial); }) : Steps();
    case CodePart::Decomposition: return steps_of([&] { run_decomposed(trial, finding); });
    // The kernel runs too: after a vmap rule has begun, and before a forward formula.
    case CodePart::VmapRule: return only(steps_of([&] { run_batched(trial); }), /*first=*/true);
    case CodePart::ForwardFormula: {
      const Indices& slots = derivatives(trial).tangent_slots();
      if (slots.empty() || !can_have_tangents(trial, slots)) return {};
      return only(steps_of([&] { push_forward(trial, slots); }), /*first=*/false);
    }
    default: {
      const Tensors inputs = trial.arguments().fresh();
      return steps_of([&] { execute(trial, inputs); }, wrongly_written(trial, inputs, finding));
    }
  }
}

/// The last line of the function that calls the most operators. Wrappers and checks call few.
Location main_line(const std::vector<Location>& lines) {
  std::map<std::pair<std::string, std::string>, int> counts;
  for (const Location& line : lines) ++counts[{line.file, line.function}];
  const auto count_of = [&](const Location& line) { return counts.at({line.file, line.function}); };
  return *std::ranges::max_element(lines.rbegin(), lines.rend(), {}, count_of);
}

CodePart part_of(const Finding& finding) {
  if (finding.concerns == "forward AD" || finding.check == "forward-ad") return CodePart::ForwardFormula;
  if (finding.concerns.ends_with("backward") && name_of(finding.rule).starts_with("transform/"))
    return CodePart::Backward;
  if (finding.check == "backward" || finding.check == "double-backward") return CodePart::Backward;
  switch (finding.rule) {
    case Rule::DtypeMeta:
    case Rule::MetaStrides:
    case Rule::MetaAccepts:
    case Rule::MetaRaises:
    case Rule::TransformSymbolic: return CodePart::FakeKernel;
    case Rule::MetaShape: return finding.check == "meta" ? CodePart::FakeKernel : CodePart::Kernel;
    case Rule::TransformCompile: return finding.concerns == "fake" ? CodePart::FakeKernel : CodePart::Kernel;
    case Rule::TransformVmap: return CodePart::VmapRule;
    case Rule::TransformDecomposition: return CodePart::Decomposition;
    case Rule::AutogradMissing:
    case Rule::AutogradNoTangent:
    case Rule::StateLeak: return CodePart::Kernel;
    default: return finding.part;
  }
}

bool has_a_line(const Finding& finding) {
  return !finding.location.file.empty() && !is_pytorchs_file(finding.location.file);
}

}  // namespace

void place(const Trial& checked, Finding& finding) {
  finding.part = part_of(finding);
  if (finding.part == CodePart::FakeKernel && checked.info().is_aten() && !checked.settings().in_python) {
    finding.help = fmt::format(
        "{}. This is libtorch's own Meta kernel, and Python replaces many of those: if `python -m opvet` "
        "does not "
        "report it, only C++ programs meet it",
        info_of(finding.rule).remedy);
  }
  if (has_a_line(finding) || is_pytorchs(checked.info())) return;
  const Trial trial(checked.subject(), finding.call, checked.settings(), checked.monitor());
  const bool can_run = trial.accepted() || finding.part == CodePart::FakeKernel;
  Steps steps = can_run ? steps_of_part(trial, finding, finding.part) : Steps();
  // A composite's derivative, and its way under vmap, are those of the operators in its kernel.
  if (steps.lines.empty() && trial.subject().is_traced_through() && finding.part != CodePart::Kernel) {
    steps = steps_of_part(trial, finding, CodePart::Kernel);
  }
  if (!can_run) steps.lines = {blame_author(trial.rejection().backtrace)};
  if (steps.lines.empty()) return;
  const Location line = steps.first_write.empty() ? main_line(steps.lines) : steps.first_write;
  if (line.empty() || (line.file.empty() && !finding.location.empty())) return;
  finding.location = line;
  finding.placed = steps.first_write.empty() ? Placed::InPart : Placed::AtFault;
}

void place_at_definition(const OperatorInfo& info, OperatorResult& result) {
  if (is_pytorchs(info)) return;
  if (is_pytorchs_file(result.defined_at.file)) result.defined_at = interpreter().find_definition(info);
  if (result.defined_at.file.empty()) return;
  for (Finding& finding : result.findings) {
    // Without debug information, the function at fault says more than where the operator is defined.
    const bool names_the_fault = finding.location.file.empty() && !finding.location.empty() &&
                                 finding.placed == Placed::AtFault && !is_libtorchs(finding.location);
    if (has_a_line(finding) || names_the_fault) continue;
    finding.location = {"", result.defined_at.file, result.defined_at.line};
    finding.placed = Placed::AtDefinition;
  }
}

}  // namespace opvet
