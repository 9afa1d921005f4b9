#include "cli/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/calls_file.h"
#include "model/error.h"
#include "model/pattern.h"
#include "model/text.h"
#include "op_registry/binding.h"
#include "op_registry/libraries.h"
#include "op_registry/registry.h"
#include "runner/guarded_load.h"

namespace opvet {
namespace {

bool is_selected(const Options& options, std::string_view op) {
  return options.patterns.empty() || std::ranges::any_of(options.patterns, [&](const std::string& pattern) {
           return matches(pattern, op);
         });
}

void expect_each_pattern_to_match(const Options& options, const std::vector<std::string>& names,
                                  std::string_view among) {
  for (const std::string& pattern : options.patterns) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return matches(pattern, name); })) continue;
    std::vector<std::string> spellings = names;
    for (const std::string& name : names) spellings.emplace_back(base_name_of(name));
    const std::string wanted = pattern.find_first_of(":.") == std::string::npos
                                   ? "aten::" + pattern
                                   : canonical_operator_name(pattern);
    throw InputError(
        fmt::format("no operator{} matches '{}'{}", among, pattern, did_you_mean(wanted, spellings)));
  }
}

/// Every operator, and the Python subjects that the patterns name.
std::vector<std::string> candidates_for(const std::vector<std::string>& patterns) {
  const std::vector<std::string> operators = operator_names();
  std::set<std::string> names(operators.begin(), operators.end());
  for (const std::string& pattern : patterns) {
    const auto is_named = [&](const std::string& op) { return matches(pattern, op); };
    if (!is_python_name(pattern)) continue;
    try {
      std::vector<std::string> subjects = python_subjects_matching(pattern);
      if (subjects.empty()) get_operator(pattern);  // It says why there is none.
      names.insert(subjects.begin(), subjects.end());
    } catch (const InputError&) {
      if (std::ranges::none_of(operators, is_named)) throw;
    }
  }
  return {names.begin(), names.end()};
}

std::vector<Job> jobs_from_calls(const Options& options, const std::vector<std::string>& loaded) {
  std::map<std::string, Job> by_operator;
  std::vector<std::string> names;
  for (const std::string& path : options.calls_files) {
    for (auto& [call, where] : read_calls_file(path)) {
      if (!is_selected(options, call.op)) {
        names.push_back(call.op);
        continue;
      }
      Job& job = by_operator[call.op];
      try {
        job.info = &get_operator(call.op);
        bind_call(*job.info, call);
      } catch (const InputError& error) {
        throw InputError(where, error.what());
      }
      if (job.calls.empty()) job.first_call = where;
      job.calls.push_back(std::move(call));
    }
  }
  if (names.empty() && by_operator.empty())
    throw InputError(fmt::format("{}: there are no calls in it", options.calls_files.front()));
  for (const std::string& name : loaded) {
    if (is_selected(options, name))
      by_operator.try_emplace(name, Job{.info = &get_operator(name), .uncovered = true});
  }
  std::vector<Job> jobs;
  for (auto& [name, job] : by_operator) {
    if (!job.uncovered || options.calls_are_the_configs) names.push_back(name);
    jobs.push_back(std::move(job));
  }
  expect_each_pattern_to_match(options, names, " in the calls files");
  return jobs;
}

}  // namespace

std::vector<std::string> load_operators(const Options& options, const Host& host) {
  if (!options.imports.empty() && !host.import_module)
    throw InputError("--import needs Python: run `python -m opvet` instead");
  if (options.triton_interpreter && !host.prepare)
    throw InputError("--triton-interpreter needs Python: run `python -m opvet` instead");
  if (host.prepare) host.prepare(options.triton_interpreter, options.seed.value_or(0));
  refresh_operators();
  if (options.libraries.empty() && options.imports.empty()) return {};
  const std::vector<std::string> before = operator_names();
  for (const std::string& library : options.libraries) guarded_load(library, [&] { load_library(library); });
  std::vector<std::string> pytorchs;
  for (const std::string& module : options.imports)
    guarded_load(module,
                 [&] { std::ranges::move(host.import_module(module), std::back_inserter(pytorchs)); });
  refresh_operators();
  std::vector<std::string> added;
  std::ranges::set_difference(operator_names(), before, std::back_inserter(added));
  std::erase_if(added, [&](const std::string& name) { return std::ranges::count(pytorchs, name) != 0; });
  return added;
}

std::string pattern_of_functions(const std::string& function) {
  const std::string_view module = namespace_of(function);
  const std::size_t dot = module.find('.');
  return std::string(module.substr(0, dot)) + (dot == std::string_view::npos ? ":*" : ".*:*");
}

std::vector<Job> select_jobs(const Options& options, const std::vector<std::string>& loaded) {
  if (!options.calls_files.empty()) return jobs_from_calls(options, loaded);
  const std::vector<std::string> names = options.patterns.empty() ? loaded : candidates_for(options.patterns);
  if (names.empty()) {
    throw InputError(
        options.libraries.empty() && options.imports.empty()
            ? "no operator is named: give a pattern such as 'aten::add', --import, --load or --calls"
            : "no operator or autograd.Function was defined by what was loaded; name what to check with a "
              "pattern, such as module:function");
  }
  expect_each_pattern_to_match(options, names, "");
  std::vector<Job> jobs;
  for (const std::string& name : names) {
    if (is_selected(options, name)) jobs.push_back({&get_operator(name)});
  }
  return jobs;
}

}  // namespace opvet
