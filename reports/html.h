#pragma once

#include <string>

#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

/// One page that needs nothing else. Source lines are read from disk and kept in it.
std::string render_html(const Run& run, const Verdict& verdict);

}  // namespace opvet
