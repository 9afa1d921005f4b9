#include "checker/judge/findings.h"
#include "checker/run/placement.h"

namespace opvet {
namespace {

/// Callers leave out a bias or a mask without a thought, so that guess is a fair one.
bool lacks_an_optional_tensor(const Trial& trial) {
  for (std::size_t i = 0; i < trial.values().size(); ++i) {
    if (trial.values()[i].is<None>() && trial.info().arguments[i].type.kind == TypeKind::Tensor) return true;
  }
  return false;
}

/// opvet chose its shapes, and the kernel may trust its caller with those.
bool is_doubtful(const Trial& trial, const Overrun& overrun) {
  const bool is_opvets = trial.call().origin == Origin::Guessed ||
                         has_any(trial.call().invented, Invented::ZeroDim | Invented::Empty);
  return is_opvets && may_misfit(trial, overrun);
}

Fault fault_of_overrun(const Trial& trial, const Raised& raised, const Overrun& overrun, Invented invented) {
  return {.rule = Rule::LayoutBounds,
          .concerns = overrun.tensor,
          .text = raised.message.substr(raised.message.find(' ') + 1),
          .invented = invented,
          .doubt = is_doubtful(trial, overrun)
                       ? "the call was guessed, and its sizes or indices may not fit each other"
                       : ""};
}

}  // namespace

bool may_misfit(const Trial& trial, const Overrun& overrun) {
  bool has_indices = false;
  for (std::size_t i = 0; i < trial.values().size(); ++i) {
    has_indices = has_indices || (trial.values()[i].is<std::int64_t>() &&
                                  trial.info().arguments[i].default_value != trial.values()[i]);
  }
  for (std::size_t slot = 0; slot < trial.slots().size(); ++slot) {
    if (element_count(trial.tensor(slot).shape) > overrun.elements) return true;
    has_indices = has_indices || kind_of(trial.tensor(slot).dtype) == DtypeKind::Integer;
  }
  return has_indices && !overrun.is_unmasked_tail;
}

void Findings::note(Status status, std::string why) {
  if (status <= status_ && !reason_.empty()) return;
  status_ = status;
  reason_ = std::move(why);
}

void Findings::undecided(const std::string& part, const std::string& why) {
  parts_.try_emplace(part, why);
  undecided(why);
}

bool Findings::excuses(const Trial& trial, const Raised& raised) {
  std::string why =
      is_too_large(trial, raised) ? "a call is too large: " + raised.message : why_not_here(trial, raised);
  if (why.empty()) return false;
  skipped(std::move(why));
  return true;
}

Sighting& Findings::fault(const Trial& trial, const Fault& fault, std::optional<Raised> raised) {
  if (raised && excuses(trial, *raised)) return discarded_.emplace_back();
  // A kernel that ignores strides overruns too, and that is the better name for it.
  const bool is_overrun = raised && raised->overrun && fault.rule != Rule::LayoutStrided;
  const Fault seen = is_overrun ? fault_of_overrun(trial, *raised, *raised->overrun, fault.invented) : fault;
  const bool as_written = (trial.changes() | fault.invented) - Invented::RequiresGrad == Invented::Nothing;
  Finding finding = make_finding(trial.info(), trial.subject().claims, trial.call(), trial.seed(), seen);
  if (is_overrun) finding.help = "mask it with `offsets < size`, or check the sizes before the launch";
  if (RuleSet{Rule::DtypeAutocast, Rule::DtypeAutocastInput}.has(finding.rule) &&
      trial.info().has_kernel("AutocastCPU"))
    finding.help =
        "correct its Autocast kernel: it must take this call, and cast to dtypes that the rest takes";
  return sightings_.emplace_back(Sighting{.finding = std::move(finding),
                                          .raised = std::move(raised),
                                          .cause_is_known = is_overrun,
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
  if (raised.overrun) {
    if (!is_doubtful(trial, *raised.overrun)) fault(trial, {}, raised);
    return;
  }
  if (promise == Promise::Baseline && !why_not_here(trial, raised).empty()) {
    const std::string text = "no longer runs a call of the baseline, as " + why_not_here(trial, raised);
    fault(trial, {.rule = Rule::RuntimeRejects, .text = text}).cause_is_known = true;
    return;
  }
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
