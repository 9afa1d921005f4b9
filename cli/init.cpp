#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/selection.h"
#include "cli/workload.h"
#include "model/embedded_file.h"
#include "model/error.h"
#include "model/version.h"
#include "op_registry/generator/generator.h"
#include "op_registry/registry.h"
#include "op_registry/spec/draft.h"
#include "reports/output_file.h"
#include "reports/source_files.h"

namespace opvet {

std::span<const EmbeddedFile> workflow_templates();

namespace {

namespace fs = std::filesystem;

constexpr const char* kSpecName = "opvet-spec.toml";
constexpr const char* kBaselineName = "opvet-baseline.jsonl";
constexpr const char* kWorkflowName = ".github/workflows/opvet.yml";

/// What is there already may have been edited, so it stays.
template <class Make>
void write_unless_there(const std::string& path, const Make& make_text) {
  std::error_code error;
  if (fs::exists(path, error)) {
    fmt::print("kept {}, which is there already\n", path);
    return;
  }
  const std::string text = make_text();
  fs::create_directories(fs::path(path).parent_path(), error);
  write_atomically(path, text);
  fmt::print("wrote {}\n", path);
}

std::string draft_entry(const Plan& plan, const Job& job, Executor& executor) {
  const std::string source = source_of_calls(*job.info, plan.specs, plan.settings.has_device());
  if (source == "spec" || (source == "derived" && job.calls.empty())) return {};
  std::vector<Call> calls = job.calls;
  if (calls.empty())
    calls = make_generator(*job.info, plan.specs, executor, plan.settings.seed)->samples(plan.settings.seed);
  std::erase_if(calls,
                [&](const Call& call) { return !executor.probe(call, ProbeDepth::Forward).accepted(); });
  return draft_spec(job.info->as_called(), calls, &executor);
}

std::string spec_text(const Workload& workload) {
  const Task task = [&](const Job& job, Executor& executor) {
    return JobResult{.result = {.op = job.info->name}, .text = draft_entry(workload.plan, job, executor)};
  };
  std::vector<std::string> entries;
  if (run_workload(workload, task, &entries).partial) throw InputError("the run was interrupted");
  std::string text = draft_spec_header();
  for (const std::string& entry : entries) text += entry;
  return text;
}

/// Only a pattern reaches Functions beside operators, or in submodules that nothing imports. Empty if there
/// are none.
std::vector<std::string> patterns_for(const std::vector<Job>& jobs) {
  if (std::ranges::none_of(jobs, [](const Job& job) { return job.info->is_python(); })) return {};
  std::set<std::string> patterns;
  for (const Job& job : jobs) {
    const OperatorInfo& info = *job.info;
    const bool shares_namespace = info.is_aten();
    patterns.insert(info.is_python()   ? pattern_of_functions(info.name)
                    : shares_namespace ? info.name
                                       : fmt::format("{}::*", info.name_space()));
  }
  return {patterns.begin(), patterns.end()};
}

/// The wheel holds no native program, and a CMake build cannot use PyPI's torch without a CUDA toolkit.
bool is_pip_project(const Options& options, const Host& host) {
  return !host.python_version.empty() &&
         (!options.imports.empty() || fs::exists("pyproject.toml") || fs::exists("setup.py"));
}

std::string workflow_text(bool uses_pip, const Host& host) {
  std::string text(
      std::ranges::find(workflow_templates(), uses_pip ? "pip.yml" : "conda.yml", &EmbeddedFile::name)->text);
  const auto put = [&](std::string_view mark, std::string_view value) {
    text.replace(text.find(mark), mark.size(), value);
  };
  put("@OPVET_VERSION@", version());
  if (!uses_pip) return text;
  put("@TORCH_VERSION@", torch_version());
  put("@PYTHON_VERSION@", host.python_version);
  // Python 3.10 has no -P.
  put("@OPVET_COMMAND@", host.python_version == "3.10" ? "opvet" : "python -P -m opvet");
  return text;
}

}  // namespace

int init_command(const Options& options, const Host& host) {
  const std::string config_name(kConfigName);
  Options project = options;
  project.baseline = kBaselineName;
  if (!options.libraries.empty() || !options.imports.empty() || !options.patterns.empty() ||
      !options.calls_files.empty()) {
    const Workload workload = prepare_workload(options, host);
    if (options.patterns.empty() && options.calls_files.empty())
      project.patterns = patterns_for(workload.jobs);
    write_unless_there(kSpecName, [&] { return spec_text(workload); });
    const auto is_draft = [](const std::string& spec) {
      return fs::path(spec).lexically_normal() == kSpecName;
    };
    if (std::ranges::none_of(project.specs, is_draft)) project.specs.emplace_back(kSpecName);
  }
  write_unless_there(config_name, [&] { return config_text(project); });
  write_unless_there(kBaselineName, [] { return to_text(Baseline{}); });
  const bool uses_pip = is_pip_project(options, host);
  write_unless_there(kWorkflowName, [&] { return workflow_text(uses_pip, host); });
  fmt::print(
      "\nRead them over, and {}. Then `opvet check --update-baseline` accepts today's "
      "findings, and only new ones fail.\n",
      uses_pip ? "commit opvet's wheel in .github/opvet, or set OPVET_WHEELS in the workflow"
               : "set OPVET_REPOSITORY in the workflow");
  if (options.calls_files.empty() && fs::exists(kSpecName)) {
    fmt::print(
        "What {} holds of guessed calls is commented out. Record your tests' calls and pass them with "
        "--calls "
        "for a draft that can be trusted.\n",
        kSpecName);
  }
  if (const fs::path root = repository_root(); root != fs::current_path()) {
    fmt::print(
        "GitHub runs only the workflows in {}. Move this one there, and fit its paths to this folder.\n",
        (root / ".github/workflows").string());
  }
  return 0;
}

}  // namespace opvet
