#pragma once

#include <string>

#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

/// SARIF 2.1.0, without the baselined findings. Every result has a path relative to `root`, that of the
/// repository.
std::string render_sarif(const Run& run, const Verdict& verdict, const std::string& root);

}  // namespace opvet
