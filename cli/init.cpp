#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/workload.h"
#include "model/embedded_file.h"
#include "model/error.h"
#include "op_registry/generator/generator.h"
#include "op_registry/spec/draft.h"
#include "reports/output_file.h"

namespace opvet {

std::span<const EmbeddedFile> workflow_template();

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
  const std::string source = source_of_calls(*job.info, plan.specs);
  if (source == "spec" || (source == "derived" && job.calls.empty())) return {};
  std::vector<Call> calls = job.calls;
  if (calls.empty())
    calls = make_generator(*job.info, plan.specs, executor, plan.settings.seed)->samples(plan.settings.seed);
  std::erase_if(calls,
                [&](const Call& call) { return !executor.probe(call, ProbeDepth::Forward).accepted(); });
  return draft_spec(*job.info, calls, &executor);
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

std::string workflow_text(bool needs_python) {
  std::string text(workflow_template().front().text);
  const auto put = [&](std::string_view mark, std::string_view value) {
    text.replace(text.find(mark), mark.size(), value);
  };
  put("BUILD_COMMAND", needs_python ? "pip install --no-build-isolation ."
                                    : "sh -c 'cmake -S . -B build && cmake --build build'");
  put("OPVET_COMMAND", needs_python ? "python -m opvet" : "opvet");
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
    write_unless_there(kSpecName, [&] { return spec_text(workload); });
    const auto is_draft = [](const std::string& spec) {
      return fs::path(spec).lexically_normal() == kSpecName;
    };
    if (std::ranges::none_of(project.specs, is_draft)) project.specs.emplace_back(kSpecName);
  }
  write_unless_there(config_name, [&] { return config_text(project); });
  write_unless_there(kBaselineName, [] { return to_text(Baseline{}); });
  write_unless_there(kWorkflowName, [&] { return workflow_text(!options.imports.empty()); });
  fmt::print(
      "\nRead them over. Then `opvet check --update-baseline` accepts today's findings, and only new ones "
      "fail.\n");
  return 0;
}

}  // namespace opvet
