#pragma once

#include <string>

#include "model/call_json.h"
#include "model/run.h"
#include "reports/gate.h"
#include "reports/tally.h"

namespace opvet {

Json to_json(const Verdict& verdict);
Json to_json(const Tally& tally);

/// The run, with its counts under `tally` and the verdict under `gate`. docs/report.schema.json describes it.
std::string render_json(const Run& run, const Verdict& verdict);

/// An object with each member on a line, and each element of a member that is an array, so that grep finds
/// whole records.
std::string dump_by_lines(const Json& object);

}  // namespace opvet
