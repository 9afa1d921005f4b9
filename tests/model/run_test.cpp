#include "model/run.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "model/error.h"
#include "model/run_json.h"

namespace opvet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Finding finding_on(std::int64_t size, int line) {
  Finding finding{"a::b", Rule::CompositeWrite, "aten::add_.Tensor"};
  finding.call = {"a::b", {TensorValue{Dtype::Float32, {size}}}};
  finding.location = {"f", "f.cpp", line};
  return finding;
}

TEST(Finding, ItsIdNeverChangesBecauseBaselinesStoreIt) {
  EXPECT_EQ(finding_on(1, 1).id(), "05a87150eb557255");
}

TEST(Finding, ItsIdDependsOnWhatItConcernsButNotOnTheCallOrTheLine) {
  Finding other = finding_on(5, 9);
  EXPECT_EQ(other.id(), finding_on(1, 1).id());
  other.concerns = "aten::copy_";
  EXPECT_NE(other.id(), finding_on(1, 1).id());
}

TEST(Finding, OneFaultIsOneFindingWithTheSmallestCallAndEverySite) {
  std::vector<Finding> findings;
  for (const Finding& finding : {finding_on(6, 10), finding_on(2, 20), finding_on(0, 20)})
    add_finding(findings, finding);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(element_count(findings[0].call), 2);
  EXPECT_EQ(findings[0].location.line, 20);
  EXPECT_THAT(findings[0].other_sites, ElementsAre(Location{"f", "f.cpp", 10}));
}

TEST(OperatorResult, PassesOnlyIfSomethingWasCompared) {
  OperatorResult result{.op = "a::b", .calls = 1};
  result.checks["backward"] = Outcome::not_applicable("no argument is differentiable");
  EXPECT_EQ(result.status(), Status::Unchecked);
  EXPECT_THAT(result.unchecked_reason(), HasSubstr("no argument is differentiable"));
  result.checks["forward"] = Outcome::pass(2);
  EXPECT_EQ(result.status(), Status::Pass);
}

TEST(OperatorResult, FailsOnAnErrorEvenWithoutAnAcceptedCall) {
  OperatorResult result{.op = "a::b", .findings = {finding_on(1, 1)}};
  EXPECT_EQ(result.status(), Status::Fail);
  result.findings[0].severity = Severity::Warning;
  EXPECT_EQ(result.status(), Status::Unchecked);
}

TEST(Outcome, APassKeepsInViewTheCallsOnWhichTheCheckCouldNotDecide) {
  Outcome outcome = Outcome::not_applicable("irrelevant");
  merge(outcome, Outcome::pass(4));
  EXPECT_EQ(outcome, Outcome::pass(4));
  merge(outcome, Outcome::inconclusive("unstable"));
  EXPECT_EQ(outcome, Outcome::pass(4, "not on every call: unstable"));
}

TEST(Report, ReadsBackWhole) {
  OperatorResult result{
      .op = "a::b", .schema = "a::b(Tensor x) -> Tensor", .calls = 2, .findings = {finding_on(1, 1)}};
  result.findings[0].choices = {{"x"}, {"1"}, {"0"}, 1, 2};
  result.checks["forward"] = {Status::Fail, 2};
  result.dtypes.rows.push_back({{"x=int32"}, Support::Yes, Support::No, {"int64"}, {{"meta", {"int32"}}}});
  const opvet::Run run{.environment = {.opvet = "1", .seed = 1ULL << 63},
                       .shard = {2, 3},
                       .notes = {"note"},
                       .operators = {result}};
  EXPECT_EQ(run_from_json(Json::parse(dump(to_json(run)))), run);
}

TEST(Report, OfALaterFormatIsRefused) {
  EXPECT_THROW(run_from_json(Json::parse(R"({"format":2,"operators":[],"findings":[]})")), InputError);
}

TEST(Rules, RuntimeStaysOnUnlessIgnored) {
  EXPECT_THAT(select_rules({"dtype/meta"}, {}).names(),
              ElementsAre("dtype/meta", "runtime/crash", "runtime/timeout"));
  EXPECT_THAT(select_rules({"schema"}, {"runtime", "schema/alias"}).names(), ElementsAre("schema/mutation"));
  EXPECT_THROW(select_rules({"compsite"}, {}), InputError);
}

TEST(Value, ConvertsBetweenDtypesWithoutOverflow) {
  const TensorValue tensor{.shape = {3}, .data = std::vector<double>{-1.5, 300, 0}, .requires_grad = true};
  EXPECT_EQ(with_dtype(tensor, Dtype::UInt8),
            (TensorValue{Dtype::UInt8, {3}, std::vector<std::int64_t>{0, 255, 0}}));
  EXPECT_EQ(with_dtype(tensor, Dtype::Bool).data, Elements(std::vector<std::int64_t>{1, 1, 0}));
  EXPECT_EQ(with_dtype(tensor, Dtype::Complex64).data, Elements(std::vector<double>{-1.5, 0, 300, 0, 0, 0}));
}

}  // namespace
}  // namespace opvet
