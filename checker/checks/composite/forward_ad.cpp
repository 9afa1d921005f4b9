// The `forward-ad` check.
#include <algorithm>

#include "checker/checks/all.h"
#include "checker/checks/composite/procedure.h"
#include "checker/derivatives/derivatives.h"

namespace opvet {
namespace {

Outputs flattened(Duals duals) {
  Outputs results = std::move(duals.primals);
  for (std::size_t i = 0; i < duals.tangents.size(); ++i) {
    Outputs::Place place = results.places[i];
    place.kind = Outputs::Kind::Tangent;
    results.add(duals.tangents[i], place);
  }
  return results;
}

class ForwardAd final : public Procedure {
 public:
  ForwardAd(const Trial& trial, Duals plain)
      : Procedure(trial), slots_(derivatives(trial).slots()), tangents_(random_tangents(trial, slots_)) {
    expected = flattened(std::move(plain));
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = trial.slots()[slots_[i]];
      add_candidate(tangents_[i], "tangent of " + slot.name,
                    slot.written ? Candidate::Use::Written : Candidate::Use::Read);
    }
  }

  std::optional<Raised> follow(ChosenTensors& tensors, Outputs& results) override {
    const Tensors inputs = tensors.inputs(trial);
    Attempt<Duals> duals = push_forward(trial, inputs, slots_, tensors.copies(tangents_));
    if (duals) results = flattened(std::move(*duals));
    return duals.failure();
  }

 private:
  Indices slots_;
  Tensors tangents_;
};

/// Autograd knows nothing of such a view but what it sees the kernel do, and it sees no wrapper's kernel.
bool is_unregistered_view(const Subject& subject) {
  const auto is_view = [](const Parameter& result) { return !result.alias_sets.empty() && !result.written; };
  return !subject.is_traced_through() && !subject.info.is_aten() &&
         !subject.info.has_kernel("ADInplaceOrView") && std::ranges::any_of(subject.info.returns, is_view);
}

std::unique_ptr<Procedure> prepare(const Trial& trial, Findings& findings) {
  const Derivatives& analysis = derivatives(trial);
  if (analysis.slots().empty() || trial.subject().lacks_autograd_kernel()) {
    findings.not_applicable(analysis.reason());
  } else if (is_unregistered_view(trial.subject())) {
    findings.not_applicable(
        "its tangent follows from the view that its kernel takes, and not from a formula");
  } else if (!can_have_tangents(trial, analysis.slots())) {
    findings.skipped("only dense tensors whose elements do not overlap are given tangents");
  } else if (Attempt<Duals> plain = push_forward(trial, analysis.slots()); plain && plain->has_tangent()) {
    return std::make_unique<ForwardAd>(trial, std::move(*plain));
  } else if (plain || is_refusal(plain.raised(), trial.info())) {
    findings.not_applicable(plain ? "no output has a tangent" : plain.raised().message);
  } else {
    findings.skipped("forward AD raises on plain tensors: " + plain.raised().message);
  }
  return nullptr;
}

}  // namespace

void check_forward_ad(const Trial& trial, Findings& findings) { check_choices(trial, prepare, findings); }

}  // namespace opvet
