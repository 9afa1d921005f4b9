#include "cli/main.h"

#include <fmt/format.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/finish.h"
#include "cli/parse.h"
#include "model/error.h"
#include "reports/printable.h"
#include "runner/sanitizer.h"

namespace opvet {
namespace {

int run_command(Options options, const Host& host) {
  if (options.command == "explain") return explain_command(options);
  // Triton would interpret all the same, and unadapted it gives false alarms.
  const char* interpret = std::getenv("TRITON_INTERPRET");
  if (host.prepare && interpret != nullptr && std::string_view(interpret) == "1")
    options.triton_interpreter = true;
  if (options.command != "init") options = with_config(std::move(options));
  if (options.command != "report") preload_sanitizer_for(options.libraries);
  if (options.command == "init") return init_command(options, host);
  if (options.command == "list") return list_command(options, host);
  options.gate = read_gate(options);
  if (options.command == "report") return report_command(options);
  if (options.command == "fuzz") return fuzz_command(options, host);
  return check_command(options, host);
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments, const Host& host) {
  // A file that outgrows its limit is then an error that can be reported.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    const std::optional<Options> options = parse_command_line(arguments, host);
    std::cout.flush();
    return options ? run_command(*options, host) : 0;
  } catch (const InputError& error) {
    fmt::print(stderr, "error: {}\n", printable(error.what()));
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: opvet could not go on: {}\n", printable(error.what()));
  }
  return kToolFailed;
}

}  // namespace opvet
