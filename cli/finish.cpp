#include "cli/finish.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "cli/progress.h"
#include "model/error.h"
#include "reports/html.h"
#include "reports/json_report.h"
#include "reports/junit.h"
#include "reports/output_file.h"
#include "reports/reproducer.h"
#include "reports/sarif.h"
#include "reports/source_files.h"
#include "reports/tally.h"
#include "reports/terminal.h"
#include "reports/verdict_text.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;

struct Output {
  std::string path;
  std::string (*render)(const Run&, const Verdict&);
};

std::vector<Output> outputs_of(const Options& options) {
  std::vector<Output> outputs = {{options.json, render_json},
                                 {options.html, render_html},
                                 {options.junit, render_junit},
                                 {options.sarif, [](const Run& run, const Verdict& verdict) {
                                    return render_sarif(run, verdict, repository_root());
                                  }}};
  std::erase_if(outputs, [](const Output& output) { return output.path.empty(); });
  return outputs;
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError(fmt::format("cannot write to the folder {}: {}", path, error.message()));
}

void write_reproducers(const std::string& folder, const Run& run) {
  for (const Finding* finding : findings_of(run)) {
    if (finding->severity == Severity::Note || !is_known(finding->rule)) continue;
    write_atomically((fs::path(folder) / (finding->id() + ".py")).string(),
                     fmt::format("{}\n", fmt::join(script_reproducer(*finding, run.environment), "\n")));
  }
}

/// A missing one is empty for the update that creates it. Otherwise it is more likely a mistyped path.
Baseline current_baseline(const Options& options) {
  std::error_code error;
  if (fs::exists(options.baseline, error) || error) return read_baseline(options.baseline);
  if (options.update_baseline) return {};
  throw InputError(
      fmt::format("{}: there is no such baseline; --update-baseline creates it", options.baseline));
}

/// Returns what to tell the user. The file is read again, as it may have been edited or updated during the
/// run.
std::string update_baseline(const Options& options, const Run& run, Gate& gate) {
  const UpdateLock lock(options.baseline);
  const Baseline before = current_baseline(options);
  gate.baseline = updated(before, run);
  write_atomically(options.baseline, to_text(*gate.baseline));
  return render_update(before, *gate.baseline, options.baseline);
}

void refuse_to_overwrite(const Options& options) {
  std::map<fs::path, std::string_view> taken;
  const auto identity = [](const std::string& path) {
    std::error_code error;
    const bool special = fs::exists(path, error) && !fs::is_regular_file(path, error);
    return path.empty() || special ? fs::path() : fs::weakly_canonical(fs::absolute(path, error), error);
  };
  for (const auto& inputs :
       {options.calls_files, options.specs, options.libraries, {options.baseline, options.config}}) {
    for (const std::string& path : inputs) taken[identity(path)] = "an input";
  }
  for (const Output& output : outputs_of(options)) {
    const auto [entry, is_free] = taken.try_emplace(identity(output.path), "another output");
    if (!is_free && !entry->first.empty())
      throw InputError(fmt::format("cannot write {}: it is also {}", output.path, entry->second));
  }
}

}  // namespace

Gate read_gate(const Options& options) {
  Gate gate{.baseline_path = options.baseline,
            .deny = options.deny == "warnings" ? Severity::Warning : Severity::Error};
  if (!options.baseline.empty()) {
    gate.baseline = current_baseline(options);
  } else if (options.update_baseline || options.new_only) {
    throw InputError(fmt::format("{} needs --baseline FILE, or a baseline in opvet.toml",
                                 options.new_only ? "--new-only" : "--update-baseline"));
  }
  return gate;
}

void try_outputs(const Options& options) {
  refuse_to_overwrite(options);
  for (const Output& output : outputs_of(options)) try_output_path(output.path);
  if (!options.reproducers.empty()) {
    make_folder(options.reproducers);
    try_output_path((fs::path(options.reproducers) / "0.py").string());
  }
  if (options.update_baseline) try_output_path(options.baseline);
}

int finish(const Options& options, Run run) {
  // One file that cannot be written must not cost the others.
  std::string failure;
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const InputError& error) {
      failure += (failure.empty() ? "" : "; ") + std::string(error.what());
    }
  };

  Gate gate = options.gate;
  Verdict verdict = apply_gate(gate, run);
  std::string update;
  if (options.update_baseline) {
    attempt([&] {
      update = update_baseline(options, run, gate);
      update.insert(0, render_accepted(verdict.regressions));
      verdict = apply_gate(gate, run);
    });
  }
  if (gate.baseline) note_uncompared_calls(*gate.baseline, run);
  if (options.new_only) {
    // A new operator that nothing checked has just failed the gate, or been accepted.
    verdict.vacuous = false;
    if (run.operators.empty()) run.notes.emplace_back("no operator is new or has changed its schema");
  }

  const std::vector<Output> outputs = outputs_of(options);
  for (const Output& output : outputs)
    attempt([&] { write_atomically(output.path, output.render(run, verdict)); });
  if (!options.reproducers.empty()) attempt([&] { write_reproducers(options.reproducers, run); });
  const bool piped = std::ranges::count(outputs, "/dev/stdout", &Output::path) != 0;
  const bool colour = !piped && use_colour();
  fmt::print(piped ? stderr : stdout, "{}{}{}", render_run(run, {colour, options.verbose}), update,
             render_verdict(verdict, colour));
  static_cast<void>(std::fflush(stdout));
  if (!failure.empty()) throw InputError(failure);
  if (verdict.is_void()) throw InputError(verdict.failures().front());
  return verdict.exit_status();
}

}  // namespace opvet
