#pragma once

#include <string>

#include "runner/channel.h"
#include "runner/job.h"
#include "runner/logbook.h"

namespace opvet {

/// The life of a worker process: it executes requests until the channel closes. Calls that nobody gave run in
/// `scratch`.
void serve(const Plan& plan, const std::string& scratch, Logbook& logbook, Channel& channel);

}  // namespace opvet
