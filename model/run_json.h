// The JSON report. The readers throw InputError.
#pragma once

#include "model/call_json.h"
#include "model/run.h"

namespace opvet {

inline constexpr int kReportFormat = 1;

Json to_json(const Finding& finding);

Json to_json(const KeptCall& kept);
KeptCall kept_call_from_json(const Json& json);

/// An entry of the report's `operators`, which leaves out the findings.
Json to_json(const OperatorResult& result);

Json to_json(const Run& run);
Run run_from_json(const Json& json);

}  // namespace opvet
