#pragma once

#include <string>

#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

/// A suite for each namespace and a test for each operator. Some test fails exactly when the gate does.
std::string render_junit(const Run& run, const Verdict& verdict);

}  // namespace opvet
