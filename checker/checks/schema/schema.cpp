// What an operator does to memory, against what its schema declares.

#include <fmt/format.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/memory.h"
#include "checker/compare/values.h"
#include "checker/derivatives/derivatives.h"
#include "checker/judge/findings.h"
#include "checker/run/execute.h"
#include "checker/variants/vary.h"

namespace opvet {
namespace {

bool share_alias_set(const Parameter& a, const Parameter& b) {
  return std::ranges::find_first_of(a.alias_sets, b.alias_sets) != a.alias_sets.end();
}

bool may_alias_anything(const Parameter& parameter) {
  return std::ranges::find(parameter.alias_sets, "*") != parameter.alias_sets.end();
}

class SchemaCheck {
 public:
  SchemaCheck(const Trial& trial, Findings& findings)
      : trial_(trial),
        findings_(findings),
        inputs_(trial.arguments().fresh()),
        before_(inputs_.begin(), inputs_.end()) {}

  void run(const Indices& requiring_grad) {
    for (const std::size_t slot : requiring_grad) inputs_[slot].set_requires_grad(true);
    Attempt<Outputs> outputs = execute(trial_, inputs_);
    if (!outputs) {
      return findings_.undecided(fmt::format(
          "it raises when {}: {}", requiring_grad.empty() ? "run again" : "its arguments require grad",
          outputs.raised().message));
    }
    findings_.compared();
    outputs_ = std::move(*outputs);
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) check_argument(slot);
    for (std::size_t output = 0; output < outputs_.tensors.size(); ++output) {
      if (outputs_.places[output].result < 0 || !outputs_.tensors[output].defined()) continue;
      if (!check_declared_alias(output) && !check_alias_of_input(output)) check_alias_of_output(output);
    }
  }

 private:
  const Parameter& parameter_of(std::size_t slot) const {
    return trial_.info().arguments[trial_.slots()[slot].argument];
  }

  /// A callable's returns are not declared.
  Parameter return_of(std::size_t output) const {
    const auto result = static_cast<std::size_t>(outputs_.places[output].result);
    return result < trial_.info().returns.size() ? trial_.info().returns[result] : Parameter{};
  }

  std::string name_of(std::size_t output) const {
    return output_name(outputs_.places[output], trial_.slots());
  }

  bool aliases(std::size_t output, std::size_t slot) const {
    return share_memory(outputs_.tensors[output], inputs_[slot]) ||
           share_memory(outputs_.tensors[output], before_[slot].view());
  }

  void report_alias(std::size_t output, const std::string& text) {
    // Tracers follow the views that a composite makes, whatever its schema says.
    findings_.fault(trial_,
                    {Rule::SchemaAlias, without_element(name_of(output)), text,
                     trial_.subject().is_traced_through() ? Symptom::Harmless : Symptom::WrongValues});
  }

  void report_mutation(std::size_t slot, const std::string& text) {
    findings_.fault(trial_, {Rule::SchemaMutation, trial_.argument_name(slot), text});
  }

  void check_argument(std::size_t slot) {
    if (trial_.slots()[slot].written) return;
    bool overwritable = false;
    for (std::size_t other = 0; other < inputs_.size(); ++other) {
      overwritable |=
          trial_.slots()[other].written && share_memory(before_[slot].view(), before_[other].view());
    }
    if (const auto change = before_[slot].change(inputs_[slot], /*with_values=*/!overwritable)) {
      report_mutation(slot, fmt::format("changes the {} of {}, which its schema does not mark as written",
                                        *change, trial_.slots()[slot].name));
    }
  }

  /// Whether the output is an alias that the schema declares. `Tensor(a)` only may be one, and `Tensor(a!)`
  /// must.
  bool check_declared_alias(std::size_t output) {
    const Parameter declared = return_of(output);
    if (may_alias_anything(declared)) return true;
    std::optional<std::size_t> named;
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
      if (!share_alias_set(declared, parameter_of(slot))) continue;
      if (aliases(output, slot)) return true;
      if (!named) named = slot;
    }
    const at::Tensor& tensor = outputs_.tensors[output];
    if (!named || !declared.written || !has_memory(tensor) || !has_memory(inputs_[*named]) ||
        tensor.numel() == 0)
      return false;

    const std::string& name = trial_.slots()[*named].name;
    if (difference(inputs_[*named], tensor)) {
      report_mutation(
          *named,
          fmt::format(
              "declares that it writes {0} and returns it, but the result that it returns is not in {0}",
              name));
    } else {
      report_alias(output, fmt::format("declares that {} is {}, but returns a copy", name_of(output), name));
    }
    return false;
  }

  bool check_alias_of_input(std::size_t output) {
    for (std::size_t slot = 0; slot < inputs_.size(); ++slot) {
      if (!aliases(output, slot)) continue;
      if (!trial_.subject().handle && trial_.slots()[slot].written) return true;
      report_alias(output, fmt::format("returns {} in the memory of {}, which its schema does not say",
                                       name_of(output), trial_.slots()[slot].name));
      return true;
    }
    return false;
  }

  void check_alias_of_output(std::size_t output) {
    for (std::size_t earlier = 0; earlier < output; ++earlier) {
      if (!share_memory(outputs_.tensors[output], outputs_.tensors[earlier]) ||
          share_alias_set(return_of(output), return_of(earlier))) {
        continue;
      }
      report_alias(output, fmt::format("returns {} in the memory of {}, which its schema does not say",
                                       name_of(output), name_of(earlier)));
      return;
    }
  }

  const Trial& trial_;
  Findings& findings_;
  Tensors inputs_;
  std::vector<Snapshot> before_;
  Outputs outputs_;
};

}  // namespace

void check_schema(const Trial& trial, Findings& findings) {
  if (trial.slots().empty() && trial.expected().tensors.size() < 2)
    return findings.not_applicable("it takes no tensor");
  if (trial.info().has_tag("maybe_aliasing_or_mutating"))
    return findings.not_applicable("it is tagged maybe_aliasing_or_mutating");
  SchemaCheck(trial, findings).run({});
  // An autograd kernel is code of its own. A written leaf would be cloned, and its write not be seen.
  if (std::ranges::any_of(trial.slots(), &Slot::written)) return;
  if (!trial.marked().empty()) return SchemaCheck(trial, findings).run(trial.marked());
  // A Function may compute its gradient in forward, into an argument.
  if (trial.subject().handle || !derivatives(trial).runs()) return;
  if (const Variant marked = vary(trial, requiring_grad(trial, trial.values(), derivatives(trial).slots())))
    SchemaCheck(*marked, findings).run(marked->marked());
}

}  // namespace opvet
