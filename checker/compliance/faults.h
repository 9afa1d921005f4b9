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
    std::vector<std::pair<Violation, Choice>> sites;  ///< Each with the first choice that reached it.
    std::string text;
  };

  Fault& note(Rule rule, const std::string& concerns, const Choice& choice);
  Observation observe_afresh(const Choice& choice, Detail detail) const;
  Finding draft(Rule rule, const std::string& concerns, const Fault& fault, const Choices& choices) const;
  void explain_violations(const Fault& fault, const Finding& drafted, OperatorResult& result) const;
  bool explain_result(const Choice& choice, Finding& finding, Outcome& outcome) const;
  bool is_gone_in_double(const Finding& finding) const;

  const Trial& trial_;
  const Experiment& experiment_;
  std::map<std::pair<Rule, std::string>, Fault> faults_;
};

}  // namespace opvet
