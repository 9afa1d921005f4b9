#pragma once

#include "model/call_json.h"
#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

/// What the scripts in html/ read. It is no stored format: what repeats is packed into tables, so that all of
/// ATen fits one page.
Json html_data(const Run& run, const Verdict& verdict);

}  // namespace opvet
