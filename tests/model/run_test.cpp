#include "model/run.h"

#include <gmock/gmock.h>

#include <functional>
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

TEST(Finding, TheGraverAndThenTheMoreOrdinaryCallStandsForIt) {
  const auto size_kept_beside = [](const std::function<void(Finding&)>& change) {
    std::vector<Finding> findings = {finding_on(2, 1)};
    change(findings[0]);
    add_finding(findings, finding_on(9, 1));
    return element_count(findings.at(0).call);
  };
  EXPECT_EQ(size_kept_beside([](Finding& /*small*/) {}), 2);
  EXPECT_EQ(size_kept_beside([](Finding& small) { small = finding_on(1, 1); }), 9);
  EXPECT_EQ(size_kept_beside([](Finding& small) { small.severity = Severity::Warning; }), 9);
  EXPECT_EQ(size_kept_beside([](Finding& small) { small.standing = Standing::Exotic; }), 9);
  EXPECT_EQ(size_kept_beside([](Finding& small) { small.invented = Invented::Layout; }), 9);
  EXPECT_EQ(size_kept_beside([](Finding& small) { small.flaky = true; }), 9);
}

TEST(OperatorResult, IsNoPassAfterACrashHoweverMildlyThatIsGraded) {
  OperatorResult result{.op = "a::b", .calls = 1, .checks = {{"forward", {Status::Pass, 2}}}};
  result.findings = {{.rule = Rule::RuntimeCrash, .severity = Severity::Warning, .message = "a::b dies"}};
  EXPECT_EQ(result.status(), Status::Unchecked);
  EXPECT_THAT(result.status_reason(), HasSubstr("a::b dies"));
  result.findings[0].rule = Rule::LayoutStrided;
  EXPECT_EQ(result.status(), Status::Pass);
}

TEST(OperatorResult, ItsGapsAreTheChecksThatApplyAndDidNotConclude) {
  OperatorResult result{.op = "a::b", .calls = 1};
  result.checks = {{"forward", {Status::Pass, 2}}, {"backward", {Status::NotApplicable}}};
  EXPECT_FALSE(result.is_partly_checked());
  result.checks["gradient"] = {Status::Inconclusive};
  result.checks["meta"] = {Status::Unchecked};
  EXPECT_THAT(result.gaps(), ElementsAre("gradient", "meta"));
  EXPECT_TRUE(result.is_partly_checked());
}

TEST(OperatorResult, OpvetsOwnFailureOutlastsLaterPassesAndErrors) {
  OperatorResult result{.op = "a::b", .calls = 1, .checks = {{"meta", {Status::Error, 0, "out of memory"}}}};
  merge(result, {.op = "a::b", .checks = {{"meta", {Status::Pass, 1}}}, .findings = {finding_on(1, 1)}});
  EXPECT_EQ(result.status(), Status::Error);
  EXPECT_EQ(result.status_reason(), "opvet failed in meta: out of memory");
}

TEST(Report, SaysOnceWhatManyOperatorsNote) {
  opvet::Run run;
  for (const char* op : {"a::b", "a::c"}) add_operator(run, {.op = op, .notes = {"Python is invisible"}});
  EXPECT_THAT(run.notes, ElementsAre("Python is invisible"));
}

TEST(OperatorResult, PassesOnlyIfSomethingWasCompared) {
  OperatorResult result{.op = "a::b", .calls = 1};
  result.checks["backward"] = {Status::NotApplicable, 0, "no argument is differentiable"};
  EXPECT_EQ(result.status(), Status::Unchecked);
  EXPECT_THAT(result.status_reason(), HasSubstr("no argument is differentiable"));
  result.checks["forward"] = {Status::Pass, 2};
  EXPECT_EQ(result.status(), Status::Pass);
}

TEST(OperatorResult, FailsOnAnErrorEvenWithoutAnAcceptedCall) {
  OperatorResult result{.op = "a::b", .findings = {finding_on(1, 1)}};
  EXPECT_EQ(result.status(), Status::Fail);
  result.findings[0].severity = Severity::Warning;
  EXPECT_EQ(result.status(), Status::Unchecked);
}

TEST(Outcome, APassKeepsInViewTheCallsOnWhichTheCheckCouldNotDecide) {
  Outcome outcome{Status::NotApplicable, 0, "irrelevant"};
  merge(outcome, {Status::Pass, 4});
  EXPECT_EQ(outcome, (Outcome{Status::Pass, 4}));
  merge(outcome, {Status::Inconclusive, 0, "unstable"});
  EXPECT_EQ(outcome, (Outcome{Status::Pass, 4, "not on every call: unstable"}));
}

TEST(Report, ReadsBackWhole) {
  OperatorResult result{
      .op = "a::b", .schema = "a::b(Tensor x) -> Tensor", .calls = 2, .findings = {finding_on(1, 1)}};
  result.findings[0].choices = {{"x"}, {"1"}, {"0"}, 1, 2};
  result.findings[0].standing = Standing::Exotic;
  result.findings[0].why_exotic = "nobody does this";
  result.findings[0].invented = Invented::ZeroDim | Invented::Layout;
  result.findings[0].call.invented = Invented::ZeroDim;
  result.findings[0].inherited = true;
  result.checks["forward"] = {Status::Fail, 2};
  result.checks["meta"] = {Status::Error, 0, "out of memory"};
  result.kept = {{.call = result.findings[0].call, .concluded = {"forward"}, .lapsed = {{"meta", "why"}}}};
  result.accepted = {"0a"};
  result.refused = {{"0b", "m::a(): no"}};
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
              ElementsAre("dtype/meta", "runtime/crash", "runtime/timeout", "runtime/rejects"));
  EXPECT_THAT(select_rules({"schema"}, {"runtime", "schema/alias"}).names(),
              ElementsAre("schema/mutation", "schema/version", "schema/unused-write", "schema/overlap"));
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
