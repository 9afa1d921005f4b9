#pragma once

#include <map>

#include "checker/compliance/observation.h"

namespace opvet {

/// The faults that one experiment shows, each with the choices that show it.
class Faults {
 public:
  Faults(const Trial& trial, const Experiment& experiment) : trial_(trial), experiment_(experiment) {}

  void add(const Choice& choice, const Observation& observation);

  /// Executes each fault's simplest choice again, slowly, to explain it. A difference in results that proves
  /// no fault is dropped, and `outcome` says why.
  void report(const Choices& choices, OperatorResult& result, Outcome& outcome) const;

 private:
  struct Fault {
    std::vector<Choice> failing;
    std::vector<Violation> sites;
    std::string text;
  };

  Fault& note(Rule rule, const std::string& concerns, const Choice& choice);
  Observation observe_afresh(const Choice& choice, Detail detail) const;
  void explain_violation(const Fault& fault, const Choice& choice, Finding& finding) const;
  bool explain_result(const Choice& choice, Finding& finding, Outcome& outcome) const;
  bool is_gone_in_double(const Finding& finding) const;

  const Trial& trial_;
  const Experiment& experiment_;
  std::map<std::pair<Rule, std::string>, Fault> faults_;
};

}  // namespace opvet
