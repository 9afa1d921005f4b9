#pragma once

#include "model/run.h"
#include "model/settings.h"
#include "op_registry/claims.h"

namespace opvet {

/// Drops the findings that aren't selected, and sets aside those that the claims waive.
void filter_findings(const Claims& claims, const Settings& settings, OperatorResult& result);

}  // namespace opvet
