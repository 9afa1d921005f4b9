#include "cli/parse.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "model/error.h"
#include "model/text.h"
#include "model/version.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

Shard parse_shard(const std::string& text) {
  Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
  const bool whole = slash != end && *slash == '/' && std::from_chars(slash + 1, end, shard.count).ptr == end;
  if (!whole || shard.index < 1 || shard.index > shard.count) {
    throw InputError(fmt::format("--shard takes I/N with I from 1 to N, not '{}'", text));
  }
  return shard;
}

/// An option that may be repeated, and takes one word each time so that it doesn't swallow a pattern.
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                      const std::string& type, const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

void add_selection(CLI::App& command, Options& options, const Host& host) {
  command
      .add_option("PATTERN", options.patterns,
                  "Globs over namespace::name.overload or module:name; the default is what --calls, or else "
                  "--load and --import, bring")
      ->type_name("");
  add_list(command, "--load", options.libraries, "LIB.so", "Load an operator library");
  add_list(command, "--import", options.imports, "MODULE", "Import a Python module")
      ->group(host.import_module ? "OPTIONS" : "");
  add_list(command, "--calls", options.calls_files, "FILE", "Use these calls; only fuzz adds others");
  add_list(command, "--spec", options.specs, "FILE", "Operator specs (TOML)");
  command.add_flag("--triton-interpreter", options.triton_interpreter, "Run Triton kernels on CPU")
      ->group(host.import_module ? "OPTIONS" : "");
}

void add_running(CLI::App& command, Options& options) {
  add_list(command, "--select", options.select, "RULES",
           "Rules or groups to check, comma-separated; the default is all")
      ->delimiter(',');
  add_list(command, "--ignore", options.ignore, "RULES", "Rules or groups to leave out")->delimiter(',');
  add_list(command, "--checks", options.checks, "NAMES",
           "Run only these checks, as the JSON report names them")
      ->delimiter(',');
  command.add_flag("--no-variants", options.no_variants, "Use each call as written");
  command.add_option("--device", options.device, "The device to check on, and to compare with CPU")
      ->type_name("NAME");
  command.add_option("--seed", options.seed, "The seed; the default is 0")
      ->type_name("N")
      ->check(CLI::NonNegativeNumber.description(""));
  command
      .add_option("-j,--jobs", options.jobs,
                  "Worker processes; the default is one for each CPU that it may use")
      ->type_name("N")
      ->check(CLI::Range(1, kMostJobs).description(""));
  command
      .add_option("--timeout", options.timeout, "Time for one execution of an operator; the default is 30")
      ->type_name("SECONDS")
      ->check(CLI::Range(kShortestTimeout, kLongestTimeout).description(""));
  command
      .add_option("--memory-limit", options.memory_limit,
                  "Memory that a worker may allocate; the default is 4096, or its share of a container's")
      ->type_name("MiB")
      ->check(CLI::Range(kLeastMemory, kMostMemory).description(""));
  command
      .add_option_function<std::string>(
          "--shard", [&](const std::string& text) { options.shard = parse_shard(text); }, "Do part I of N")
      ->type_name("I/N");
}

void add_config(CLI::App& command, Options& options) {
  CLI::Option* config =
      command.add_option("--config", options.config, "The config; the default is the project's opvet.toml")
          ->type_name("FILE");
  command.add_flag("--no-config", options.no_config, "Ignore opvet.toml")->excludes(config);
}

/// Whatever ends in a verdict and reports.
void add_outputs(CLI::App& command, Options& options) {
  add_config(command, options);
  command.add_option("--baseline", options.baseline, "Fail only on what this file doesn't accept")
      ->type_name("FILE");
  command.add_flag("--update-baseline", options.update_baseline,
                   "Accept what is found, and drop stale entries");
  command.add_option("--deny", options.deny, "What fails the gate: errors (the default) or warnings")
      ->type_name("LEVEL")
      ->check(
          CLI::IsMember(std::vector<std::string>(kDenyLevels.begin(), kDenyLevels.end())).description(""));
  command.add_option("--json", options.json, "Write the JSON report")->type_name("FILE");
  command.add_option("--html", options.html, "Write the HTML report")->type_name("FILE");
  command.add_option("--junit", options.junit, "Write JUnit XML")->type_name("FILE");
  command.add_option("--sarif", options.sarif, "Write SARIF for code scanning")->type_name("FILE");
  command
      .add_option("--reproducers", options.reproducers,
                  "Write a script in plain PyTorch for each error and warning")
      ->type_name("FOLDER");
  command.add_flag("-v,--verbose", options.verbose, "Print everything, uncut");
}

void add_fuzzing(CLI::App& command, Options& options) {
  constexpr double kLongestSearch = 1e9;
  command.add_option("--cases", options.cases, "Calls to draw for each operator; the default is 1000")
      ->type_name("N")
      ->check(CLI::Range(std::int64_t{1}, std::int64_t{1} << 48).description(""));
  command.add_option("--time", options.time, "Time to search each operator")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.001, kLongestSearch).description(""));
  CLI::Option* corpus = command
                            .add_option("--corpus", options.corpus,
                                        "Where failing calls are kept; the default is .opvet/corpus")
                            ->type_name("FOLDER");
  command.add_flag("--no-corpus", options.no_corpus, "Neither read nor write the corpus")->excludes(corpus);
}

void add_commands(CLI::App& app, Options& options, const Host& host) {
  CLI::App& check = *app.add_subcommand("check", "Check operators");
  add_selection(check, options, host);
  add_running(check, options);
  check.add_flag("--new-only", options.new_only,
                 "Check only operators that the baseline lacks, or whose schema changed");
  add_outputs(check, options);

  CLI::App& fuzz = *app.add_subcommand("fuzz", "Search for failing calls and shrink them");
  add_selection(fuzz, options, host);
  add_fuzzing(fuzz, options);
  add_running(fuzz, options);
  add_outputs(fuzz, options);

  CLI::App& list =
      *app.add_subcommand("list", "Show operators, their kernels, and where their calls come from");
  add_selection(list, options, host);
  add_config(list, options);

  CLI::App& report = *app.add_subcommand("report", "Merge shards, apply the gate and write reports");
  report.add_option("RUN.json", options.reports, "A JSON report, or those of all the shards of a run")
      ->required()
      ->type_name("");
  add_outputs(report, options);

  add_selection(*app.add_subcommand("init", "Draft a config, a spec and a CI job for a library"), options,
                host);

  app.add_subcommand("explain", "Say what a rule means, why it matters and how to fix it")
      ->add_option("RULE", options.rule, "A rule or a group; the default lists them all")
      ->type_name("");
}

void refuse_unknown_command(const CLI::App& app, const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front().starts_with('-')) return;
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (std::ranges::count(names, arguments.front()) != 0) return;
  throw InputError(
      fmt::format("unknown command '{}'{}", arguments.front(), did_you_mean(arguments.front(), names)));
}

}  // namespace

std::optional<Options> parse_command_line(const std::vector<std::string>& arguments, const Host& host) {
  CLI::App app("Verifies PyTorch operators.", "opvet");
  app.set_version_flag("--version", fmt::format("opvet {} (libtorch {})", version(), torch_version()));
  app.require_subcommand(1);
  Options options;
  add_commands(app, options, host);
  refuse_unknown_command(app, arguments);
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see `opvet --help`", error.what()));
  }
  options.command = app.get_subcommands().front()->get_name();
  return options;
}

}  // namespace opvet
