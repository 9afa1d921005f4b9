// Which operators a command is about. Both functions throw InputError.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "runner/job.h"

namespace opvet {

/// Loads the libraries and imports the modules. Returns the operators that they defined, less PyTorch's own.
std::vector<std::string> load_operators(const Options& options, const Host& host);

/// One job for each operator that the patterns match, among those of the calls files if there are any.
/// Without either, one for each of `loaded`. A loaded operator that the calls files leave out gets an
/// `uncovered` job.
std::vector<Job> select_jobs(const Options& options, const std::vector<std::string>& loaded);

/// A pattern for the Functions of this one's package.
std::string pattern_of_functions(const std::string& function);

}  // namespace opvet
