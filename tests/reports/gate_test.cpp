#include "reports/gate.h"

#include "tests/reports/samples.h"

namespace opvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Run old_run() { return run_of({faulty("m::a"), checked("m::b"), unchecked("m::c")}); }
Run with_warning() { return run_of({checked("m::a", {sample_finding("m::a", Rule::MetaMissing, "")})}); }

TEST(Gate, WithoutABaselineErrorsFailAndUncheckedOperatorsDoNot) {
  EXPECT_THAT(judge({}, old_run()).failures(), ElementsAre("1 error"));
  EXPECT_EQ(judge({}, run_of({checked("m::b"), unchecked("m::c")})).exit_status(), 0);
}

TEST(Gate, ARunThatCheckedNothingIsNoPass) {
  const auto run = run_of({unchecked("m::c")});
  EXPECT_EQ(judge({}, run).exit_status(), 2);
  EXPECT_EQ(judge(gate_from(run), run).exit_status(), 2);
}

TEST(Gate, AWarningDoesNotMakeARunThatCheckedNothingAPass) {
  auto run = run_of({unchecked("m::c")});
  run.operators[0].findings = {sample_finding("m::c", Rule::MetaMissing, "")};
  EXPECT_EQ(judge({}, run).exit_status(), 2);
}

TEST(Gate, OpvetsOwnFailureVoidsTheRunAndLeavesTheBaselineAlone) {
  const Gate gate = gate_from(old_run());
  auto run = run_of({checked("m::a"), checked("m::b")});
  run.operators[0].checks["meta"] = {Status::Error, 0, "out of memory"};
  EXPECT_THAT(judge(gate, run).failures(), ElementsAre("opvet itself failed on 1 operator"));
  EXPECT_EQ(judge(gate, run).exit_status(), 2);
  EXPECT_EQ(updated(*gate.baseline, run), *gate.baseline);
}

TEST(Gate, WarningsFailOnlyWhenDeniedAndNotBaselined) {
  EXPECT_TRUE(judge({}, with_warning()).passed());
  EXPECT_EQ(judge({.deny = Severity::Warning}, with_warning()).exit_status(), 1);
  Gate gate = gate_from(with_warning());
  gate.deny = Severity::Warning;
  EXPECT_TRUE(judge(gate, with_warning()).passed());
}

TEST(Gate, AnAdoptedRunPassesWithItsFindingsMarked) {
  auto run = old_run();
  EXPECT_TRUE(apply_gate(gate_from(run), run).passed());
  EXPECT_TRUE(run.operators[0].findings[0].baselined);
  EXPECT_FALSE(apply_gate({}, run).passed());
}

TEST(Gate, AnEntryHidesNoOtherRuleOrCause) {
  auto run = old_run();
  run.operators[0].findings.push_back(sample_finding("m::a", Rule::CompositeData));
  run.operators[0].findings.push_back(sample_finding("m::a", Rule::CompositeItem, "aten::other"));
  EXPECT_THAT(judge(gate_from(old_run()), run).failures(), ElementsAre("2 new errors"));
}

TEST(Gate, AnAcceptedWarningDoesNotHideTheSameFaultAsAnError) {
  auto run = with_warning();
  run.operators[0].findings[0].severity = Severity::Error;
  EXPECT_EQ(judge(gate_from(with_warning()), run).blocking, 1);
  EXPECT_TRUE(judge({.baseline = updated(*gate_from(with_warning()).baseline, run)}, run).passed());
}

TEST(Gate, AFixedFaultIsStaleUntilTheBaselineIsUpdated) {
  Gate gate = gate_from(old_run());
  const auto fixed = run_of({checked("m::a")});
  EXPECT_THAT(judge(gate, fixed).failures(), ElementsAre("1 stale baseline entry"));
  gate.baseline = updated(*gate.baseline, fixed);
  EXPECT_TRUE(judge(gate, fixed).passed());
  EXPECT_EQ(gate.baseline->operators.size(), 3U);
}

TEST(Gate, AStaleWarningFailsOnlyWhereWarningsDo) {
  Gate gate = gate_from(with_warning());
  const auto fixed = run_of({checked("m::a")});
  EXPECT_EQ(judge(gate, fixed).stale.size(), 1U);
  EXPECT_TRUE(judge(gate, fixed).passed());
  gate.deny = Severity::Warning;
  EXPECT_FALSE(judge(gate, fixed).passed());
}

TEST(Gate, ARunThatCouldNotSeeTheFaultLeavesItsEntryAlone) {
  const Gate gate = gate_from(old_run());
  std::vector<opvet::Run> runs(6, run_of({checked("m::a")}));
  runs[0].operators = {checked("m::b")};
  runs[1].environment.rules = {"composite/data"};
  runs[2].environment.host = "python";
  runs[3].environment.device = "lazy";
  runs[4].environment.variants = false;
  runs[5].operators[0].checks = {{"forward", {Status::Inconclusive, 0, "no idea"}},
                                 {"mode", {Status::Pass, 1}}};
  for (const auto& run : runs) {
    EXPECT_TRUE(judge(gate, run).passed());
    EXPECT_EQ(updated(*gate.baseline, run), *gate.baseline);
  }
}

TEST(Gate, AnEntryIsNotStaleWhileItsCheckHangsOnSomeCall) {
  const Gate gate = gate_from(run_of({checked("m::a", {sample_finding("m::a")})}));
  Finding hang = sample_finding("m::a", Rule::RuntimeTimeout, "");
  EXPECT_THAT(judge(gate, run_of({checked("m::a", {hang})})).stale, testing::IsEmpty());
  hang.check = "meta";
  EXPECT_EQ(judge(gate, run_of({checked("m::a", {hang})})).stale.size(), 1U);
}

TEST(Gate, ACrashIsStaleOnceItsCallIsRejectedButNotWhenItsCheckIsOff) {
  Finding crash = sample_finding("m::a", Rule::RuntimeCrash, "");
  crash.check = "plain";
  auto fixed = run_of({checked("m::a")});
  EXPECT_EQ(judge(gate_from(run_of({checked("m::a", {crash})})), fixed).stale.size(), 1U);
  crash.check = "backward";
  EXPECT_EQ(judge(gate_from(run_of({checked("m::a", {crash})})), fixed).stale.size(), 0U);
}

TEST(Gate, AnUncheckedOperatorFailsIfItIsNewOrWasCheckedBefore) {
  const Verdict verdict =
      judge(gate_from(old_run()), run_of({unchecked("m::b"), unchecked("m::c"), unchecked("m::d")}));
  ASSERT_EQ(verdict.gaps.size(), 2U);
  EXPECT_TRUE(verdict.gaps[0].op == "m::b" && verdict.gaps[0].was_checked);
  EXPECT_TRUE(verdict.gaps[1].op == "m::d" && !verdict.gaps[1].was_checked);
  EXPECT_EQ(verdict.exit_status(), 1);
}

TEST(Gate, SelectingRulesThatDoNotApplyToAnOperatorIsNoRegression) {
  const Gate gate = gate_from(old_run());
  auto run = run_of({checked("m::a"), checked("m::b")});
  run.environment.rules = {"autograd/wrong"};
  run.operators[1].checks = {{"gradient", {Status::NotApplicable, 0, "integers only"}}};
  EXPECT_TRUE(judge(gate, run).passed());
  EXPECT_EQ(updated(*gate.baseline, run), *gate.baseline);
}

TEST(Gate, AChangedSchemaMakesAnOperatorNew) {
  auto run = old_run();
  run.operators[1].schema = "m::b(Tensor x, int n) -> Tensor";
  EXPECT_THAT(judge(gate_from(old_run()), run).new_operators, ElementsAre("m::b"));
}

TEST(Gate, AnUpdateKeepsCommentsWhenTheCallChanges) {
  Baseline baseline = updated({}, old_run());
  baseline.operators["m::a"].entries.begin()->second.comment = "known";
  baseline.operators["m::c"].comment = "needs a GPU";
  auto run = old_run();
  run.operators[0].findings[0].call.args = {std::int64_t{2}};
  const Baseline after = updated(baseline, run);
  EXPECT_EQ(after.find(run.operators[0].findings[0])->comment, "known");
  EXPECT_EQ(after.find(run.operators[0].findings[0])->call, run.operators[0].findings[0].call);
  EXPECT_EQ(after.find("m::c")->comment, "needs a GPU");
}

TEST(Gate, APartialRunNeverPassesOrUpdates) {
  auto run = run_of({checked("m::b")});
  run.partial = true;
  EXPECT_FALSE(judge({}, run).passed());
  EXPECT_THAT(refusal_of([&] { updated({}, run); }), HasSubstr("interrupted"));
}

}  // namespace
}  // namespace opvet
