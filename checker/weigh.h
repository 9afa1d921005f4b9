// From what a check saw to findings: whose fault each one is, and whether its call was a fair one. Both take
// executions, so they are asked only of the sightings that could stand for their finding.
#pragma once

#include "checker/judge/findings.h"

namespace opvet {

/// One graded finding for each id among the sightings, which are of `checked` and its variants.
std::vector<Finding> weigh(const Trial& checked, std::deque<Sighting> sightings);

}  // namespace opvet
