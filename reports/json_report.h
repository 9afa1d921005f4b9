#pragma once

#include <string>

#include "model/call_json.h"
#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

Json to_json(const Verdict& verdict);

/// The run, with the verdict under `gate`. docs/report.schema.json describes it.
std::string render_json(const Run& run, const Verdict& verdict);

/// An object with each member on a line, and each element of a member that is an array, so that grep finds
/// whole records.
std::string dump_by_lines(const Json& object);

}  // namespace opvet
