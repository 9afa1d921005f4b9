#include "cli/finish.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/progress.h"
#include "model/error.h"
#include "model/run_json.h"
#include "reports/output_file.h"
#include "reports/terminal.h"

namespace opvet {

void try_outputs(const Options& options) {
  if (!options.json.empty()) try_output_path(options.json);
}

int finish(const Options& options, Run run) {
  if (!options.json.empty()) write_atomically(options.json, dump(to_json(run)) + "\n");
  fmt::print("{}", render_run(run, {use_colour(), options.verbose}));
  if (run.partial) throw InputError("the run was interrupted");
  if (std::ranges::count(run.operators, Status::Fail, &OperatorResult::status) != 0) return kGateFailed;
  const bool idle = std::ranges::all_of(run.operators, [](const OperatorResult& result) {
    return result.status() == Status::Unchecked && result.findings.empty();
  });
  if (idle && run.shard.count == 1) throw InputError("nothing was checked");
  return 0;
}

}  // namespace opvet
