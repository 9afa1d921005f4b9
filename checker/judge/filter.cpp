#include "checker/judge/filter.h"

#include <algorithm>

#include "checker/judge/relations.h"

namespace opvet {

void filter_findings(const Claims& claims, const Settings& settings, OperatorResult& result) {
  std::erase_if(result.findings, [&](const Finding& finding) {
    if (!settings.rules.has(finding.rule)) return true;
    const Waiver* waiver = waiver_of(claims, finding);
    if (waiver == nullptr) return false;
    const Waived waived{finding.rule, finding.concerns, waiver->reason};
    if (std::ranges::find(result.waived, waived) == result.waived.end()) result.waived.push_back(waived);
    return true;
  });
}

}  // namespace opvet
