// What a check is given to write to. A check says what it compared, what it left out and what went wrong. It
// decides neither a status nor a severity.
#pragma once

#include <deque>
#include <optional>
#include <string>

#include "checker/judge/standing.h"
#include "checker/run/trial.h"
#include "op_registry/executor.h"

namespace opvet {

/// One fault on one call, before the engine has asked whose it is.
struct Sighting {
  Finding finding;
  std::optional<Raised> raised;  ///< If that is the symptom. It gives the finding its location.
  bool cause_is_known = false;   ///< The check saw whose fault it is, and has set `finding.cause`.
  bool has_finite_truth =
      false;                ///< The right results are finite, so any others say nothing against the call.
  bool as_written = false;  ///< The call that the checks were given shows it, and not only a variant.
};

/// The overrun may be the call's fault: its sizes, or its indices, need not fit each other.
bool may_misfit(const Trial& trial, const Overrun& overrun);

class Findings {
 public:
  Findings() = default;
  /// `results` are what a baseline holds of the call.
  explicit Findings(std::vector<double> results) : results_(std::move(results)) {}

  /// Executions were compared with a reference.
  void compared(std::int64_t runs = 1) { runs_ += runs; }
  bool has_compared() const { return runs_ > 0; }

  // Each of these gives the check's reason. If something else was compared, the last two limit the pass.
  void not_applicable(std::string why) { note(Status::NotApplicable, std::move(why)); }
  void skipped(std::string why) { note(Status::Unchecked, std::move(why)); }
  void undecided(std::string why) { note(Status::Inconclusive, std::move(why)); }
  /// The check is no pass until some call gives this part of it, such as one argument's gradient, a verdict.
  void undecided(const std::string& part, const std::string& why);
  void decided(const std::string& part) { parts_[part].clear(); }
  /// What a reader should know of a pass.
  void remark(std::string text) { remark_ = std::move(text); }
  /// What holds for many operators, and is said once for the whole run.
  void note_on_run(std::string_view text) { run_notes_.emplace_back(text); }

  /// Whether `raised` says that the trial cannot run here, or is too large. If so, that is noted as a gap.
  bool excuses(const Trial& trial, const Raised& raised);

  /// `trial` is the call or variant that shows it. The result stays valid, for adding detail. What `excuses`
  /// takes is no fault. If `raised` is a kernel's overrun, that is the fault.
  Sighting& fault(const Trial& trial, const Fault& fault, std::optional<Raised> raised = {});

  /// A rejected call is a fault if the operator raised by accident, or if somebody promised that it would
  /// not.
  void rejected(const Trial& trial, Promise promise = Promise::Origin);

  DtypeRow& add_row(DtypeRow row) { return dtypes_.rows.emplace_back(std::move(row)); }
  DtypeTable& dtypes() { return dtypes_; }

  /// What a baseline holds of the call's results, if anything. A check leaves here what it should hold.
  std::vector<double>& results() { return results_; }

  // For the engine.
  Outcome outcome() const;
  const std::vector<std::string>& run_notes() const { return run_notes_; }
  std::deque<Sighting>& sightings() { return sightings_; }

 private:
  void note(Status status, std::string why);

  std::int64_t runs_ = 0;
  Status status_ = Status::NotApplicable;
  std::string reason_;
  std::string remark_;
  std::vector<std::string> run_notes_;
  std::deque<Sighting> sightings_;
  std::deque<Sighting> discarded_;
  DtypeTable dtypes_;
  std::map<std::string, std::string> parts_;
  std::vector<double> results_;
};

}  // namespace opvet
