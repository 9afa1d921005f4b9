// Small runs for the tests of the reports.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include "model/error.h"
#include "model/run.h"
#include "reports/gate.h"

namespace opvet {

inline const std::string kHostile = "</script><!-- ]]> \"q\" 'a' & \x1b[31m \x01 \xff\xc3 \n@DATA@ [a](b)";

inline Finding sample_finding(const std::string& op, Rule rule = Rule::CompositeItem,
                              std::string concerns = "aten::item") {
  return {.op = op,
          .rule = rule,
          .concerns = std::move(concerns),
          .severity = info_of(rule).severity,
          .check = "forward",
          .message = op + " misbehaves",
          .call = {.op = op, .args = {std::int64_t{1}}}};
}

inline OperatorResult checked(const std::string& op, std::vector<Finding> findings = {}) {
  OperatorResult result{
      .op = op, .schema = op + "(Tensor x) -> Tensor", .calls = 1, .findings = std::move(findings)};
  result.checks["forward"] = {result.findings.empty() ? Status::Pass : Status::Fail, 2};
  return result;
}

inline OperatorResult faulty(const std::string& op) { return checked(op, {sample_finding(op)}); }

inline OperatorResult unchecked(const std::string& op) {
  return {.op = op, .schema = checked(op).schema, .reason = "every call was rejected"};
}

inline Run run_of(std::vector<OperatorResult> operators) {
  Run run{.operators = std::move(operators)};
  run.environment.rules = RuleSet::all().names();
  run.environment.checks["forward"] = RuleSet::parse({"composite"}).names();
  return run;
}

inline Gate gate_from(const Run& run) { return {.baseline = updated({}, run), .baseline_path = "baseline"}; }

inline Verdict judge(const Gate& gate, Run run) { return apply_gate(gate, run); }

template <class F>
std::string refusal_of(const F& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "nothing was refused";
}

class ScratchFolder {
 public:
  ScratchFolder() { std::filesystem::create_directory(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code error;
    std::filesystem::remove_all(path_, error);
  }

  std::string path(const std::string& name = ".") const { return (path_ / name).string(); }
  std::string write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name) << text;
    return path(name);
  }
  auto size() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("opvet-test-" + std::to_string(std::random_device{}()));
};

}  // namespace opvet
