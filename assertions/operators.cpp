#include "assertions/include/opvet/operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "assertions/in_process.h"
#include "checker/run/device.h"
#include "model/error.h"
#include "model/pattern.h"
#include "op_registry/registry.h"
#include "runner/check_task.h"
#include "runner/child.h"
#include "runner/messages.h"
#include "runner/scheduler.h"

namespace opvet {
namespace {

/// Checks each operator that it is sent. It stays as it was forked, fit to fork workers, whatever the tests
/// do.
void serve_operators(const Plan& plan, Channel& channel) {
  const Task task = [&](const Job& job, Executor& executor) { return check_operator(plan, job, executor); };
  while (const auto name = channel.receive()) {
    const Schedule schedule =
        run_jobs(plan, {Job{&get_operator(*name)}}, task, [](const JobResult& /*done*/) {});
    channel.send(encode_result(schedule.results.front()));
  }
}

Report ask(const Child& server, const std::string& name) {
  const Clock::time_point start = Clock::now();
  server.channel().send(name);
  const auto answer = server.channel().receive();
  if (!answer) throw InputError("the process that starts opvet's workers has died");
  return make_report(decode_result(*answer).result, start);
}

std::string identifier_for(const std::string& name, std::set<std::string>& taken) {
  std::string identifier = name;
  identifier.erase(identifier.find("::"), 1);
  std::ranges::replace_if(identifier, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  while (!taken.insert(identifier).second) identifier += '_';
  return identifier;
}

std::vector<Operator> find_operators(const std::string& pattern, const CheckOptions& options) {
  if (options.rtol || options.atol || !options.mutates_args.empty())
    throw InputError(
        "rtol, atol and mutates_args are for single calls; give an operator's tolerance in its spec");
  if (!options.reference.op.empty() || options.reference.function)
    throw InputError("reference is for single calls; name an operator's reference in its spec");
  refresh_operators();
  std::vector<std::string> names = operator_names();
  std::erase_if(names, [&](const std::string& name) { return !matches(pattern, name); });
  if (names.empty()) {
    throw InputError(
        fmt::format("no operator matches '{}'; if its library is linked, keep the linker from dropping it, "
                    "as opvet_link_operators does",
                    pattern));
  }
  const Plan plan{.settings = settings_from(options), .specs = specs_from(options)};
  prepare_device(plan.settings.device);
  const auto server =
      std::make_shared<const Child>(plan.host, [&](Channel& channel) { serve_operators(plan, channel); });
  std::vector<Operator> found;
  std::set<std::string> taken;
  for (const std::string& name : names)
    found.push_back({name, identifier_for(name, taken), [server, name] { return ask(*server, name); }});
  return found;
}

}  // namespace

std::vector<Operator> operators(const std::string& pattern, const CheckOptions& options) {
  try {
    return find_operators(pattern, options);
  } catch (const InputError& error) {
    // GoogleTest asks before it can report anything, so the error waits for a test.
    return {{pattern, "cannot_start", [error]() -> Report { throw error; }}};
  }
}

}  // namespace opvet
