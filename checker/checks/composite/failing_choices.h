#pragma once

#include <map>

#include "checker/checks/composite/observation.h"
#include "checker/compare/agree.h"

namespace opvet {

/// What went wrong under the choices of one procedure, each thing with the choices that show it.
class FailingChoices {
 public:
  /// Keeps the references.
  FailingChoices(Procedure& procedure, Prepare prepare, const Choices& choices)
      : procedure_(procedure), prepare_(prepare), choices_(choices) {}

  void add(const Choice& choice, const Observation& observation);

  /// Follows each group's simplest choice again, slowly, to explain it. Returns the worst that was seen of
  /// the wrapped results beside the plain ones.
  Agreement::Kind report(Findings& findings);

 private:
  struct Group {
    std::vector<Choice> failing;
    std::vector<std::pair<Violation, Choice>> sites;  ///< Each with the first choice that reached it.
  };

  Group& note(Rule rule, const std::string& concerns, const Choice& choice);
  Observation observe_afresh(const Choice& choice, Detail detail);
  Sighting& add_fault(const Group& group, const Fault& fault, Findings& findings,
                      std::optional<Raised> raised = {}) const;
  Sighting& add_violation(const Group& group, const Violation& violation, Findings& findings) const;
  void explain_violations(const Group& group, Findings& findings);
  Agreement::Kind explain_results(const Group& group, const std::string& concerns, Findings& findings);

  Procedure& procedure_;
  Prepare prepare_;
  const Choices& choices_;
  std::map<std::pair<Rule, std::string>, Group> groups_;
};

}  // namespace opvet
