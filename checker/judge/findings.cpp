#include "checker/judge/findings.h"

namespace opvet {
namespace {

/// Callers leave out a bias or a mask without a thought, so that guess is a fair one.
bool lacks_an_optional_tensor(const Trial& trial) {
  for (std::size_t i = 0; i < trial.values().size(); ++i) {
    if (trial.values()[i].is<None>() && trial.info().arguments[i].type.kind == TypeKind::Tensor) return true;
  }
  return false;
}

}  // namespace

void Findings::note(Status status, std::string why) {
  if (status <= status_ && !reason_.empty()) return;
  status_ = status;
  reason_ = std::move(why);
}

void Findings::undecided(const std::string& part, const std::string& why) {
  parts_.try_emplace(part, why);
  undecided(why);
}

Sighting& Findings::fault(const Trial& trial, const Fault& fault, std::optional<Raised> raised) {
  const bool as_written = (trial.changes() | fault.invented) - Invented::RequiresGrad == Invented::Nothing;
  return sightings_.emplace_back(Sighting{
      .finding = make_finding(trial.info(), trial.subject().claims, trial.call(), trial.seed(), fault),
      .raised = std::move(raised),
      .as_written = as_written});
}

void Findings::rejected(const Trial& trial, Promise promise) {
  const Raised& raised = trial.rejection();
  if (is_about(raised, Topic::Aliases)) {
    const Fault alias{
        Rule::SchemaAlias, "outputs",
        "returns an argument or a view of one, which its schema does not say, so PyTorch raises"};
    fault(trial, alias).cause_is_known = true;
    return;
  }
  const bool vouched = promise == Promise::Origin && is_vouched_for(trial.call());
  // On a call that nobody promised, a TypeError or a KeyError is just a careless way to say no.
  const bool accident =
      !is_on_purpose(raised, trial.info()) &&
      (is_about(raised, Topic::Bug) || (vouched && raised.manner == Raised::Manner::Accident));
  Fault found{.rule = Rule::RuntimeRejects};
  if (accident) {
    found.concerns = raised.type;
    found.text = "raises by accident: ";
    if (!vouched && raised.type == "TypeError" && !is_about(raised, Topic::UsesNone) &&
        !is_broken_code(raised))
      found.doubt = "nobody vouches for the call, and a TypeError may be a way to turn an option down";
    found.never_returned =
        !is_broken_code(raised) && (!is_about(raised, Topic::UsesNone) || !lacks_an_optional_tensor(trial));
  } else if (promise == Promise::Baseline) {
    found.text = "rejects a call that it accepted when the baseline was made: ";
  } else if (vouched) {
    found.text =
        trial.call().origin == Origin::Spec ? "rejects a call of its spec: " : "rejects a given call: ";
    found.symptom = Symptom::Refusal;
  } else {
    return;
  }
  found.text += raised.message;
  fault(trial, found, raised).cause_is_known = !accident;
}

Outcome Findings::outcome() const {
  if (runs_ == 0) return {status_, 0, reason_.empty() ? "it had nothing to compare" : reason_, {}, parts_};
  return {Status::Pass, runs_, status_ == Status::NotApplicable ? remark_ : reason_, {}, parts_};
}

}  // namespace opvet
