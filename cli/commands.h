// Each command returns the exit status, or throws InputError.
#pragma once

#include "cli/options.h"
#include "runner/host.h"

namespace opvet {

inline constexpr int kToolFailed = 2;

int check_command(const Options& options, const Host& host);
int fuzz_command(const Options& options, const Host& host);
int list_command(const Options& options, const Host& host);
int report_command(const Options& options);
int init_command(const Options& options, const Host& host);
int explain_command(const Options& options);

}  // namespace opvet
