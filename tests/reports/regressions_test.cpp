// What the gate makes of a run that is worse than its baseline, and of a baseline of an earlier revision.
#include "reports/regressions.h"

#include "model/call_json.h"
#include "tests/reports/samples.h"

namespace opvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Call kKept{.op = "m::a", .args = {std::int64_t{5}}};

/// A run of a whole library, in which `m::a` has a kept call that is free of `findings`.
Run library_run(std::vector<Finding> findings = {}) {
  Run run = run_of({checked("m::a", std::move(findings)), checked("m::b")});
  run.environment.libraries = {"/build/libm.so"};
  run.environment.complete = true;
  run.operators[0].kept = {{.call = kKept,
                            .concluded = {"forward", "gradient"},
                            .dtypes = {"float16", "float32"},
                            .call_text = "m::a(5)"}};
  return run;
}

Run without_b() {
  Run run = library_run();
  run.operators.pop_back();
  return run;
}

/// `lapsed: m::a no longer...` for each regression.
std::vector<std::string> regressions(const Run& before, const Run& now) {
  const Verdict verdict = judge(gate_from(before), now);
  std::vector<std::string> lines;
  for (const Regression& one : verdict.regressions)
    lines.push_back(std::string(name_of(one.kind)) + ": " + one.message);
  if (!lines.empty()) {
    EXPECT_EQ(verdict.exit_status(), 1);
    EXPECT_TRUE(judge({.baseline = updated(updated({}, before), now)}, now).passed());
  }
  return lines;
}

TEST(Regression, IsACheckThatUsedToConcludeOnAKeptCallAndNoLongerDoes) {
  auto now = library_run();
  EXPECT_THAT(regressions(library_run(), now), IsEmpty());
  now.operators[0].kept[0].concluded = {"forward"};
  now.operators[0].kept[0].lapsed = {{"gradient", "no output requires grad"}, {"meta", "it has no kernel"}};
  EXPECT_THAT(regressions(library_run(), now),
              ElementsAre("lapsed: m::a no longer gets a conclusion from gradient: no output requires grad; "
                          "the call is m::a(5)"));
  now.environment.host = "python";
  EXPECT_THAT(regressions(library_run(), now), IsEmpty());
}

TEST(Regression, IsNotACheckThatDidNotRunAndAnUpdateRemembersThatCheck) {
  auto now = library_run();
  now.operators[0].kept[0] = {.call = kKept, .concluded = {"forward"}};
  EXPECT_THAT(regressions(library_run(), now), IsEmpty());
  const Baseline baseline = updated({}, library_run());
  EXPECT_EQ(updated(baseline, now), baseline);
}

TEST(Regression, IsARefusalOfACallThatWasAccepted) {
  auto before = library_run();
  before.operators[0].accepted = {"0a"};
  auto now = library_run();
  for (const std::string& call : {std::string("0a"), fingerprint_of(kKept)}) {
    now.operators[0].refused = {{call, "m::a(5): too large"}};
    now.operators[0].kept.clear();
    EXPECT_THAT(
        regressions(before, now),
        ElementsAre(
            "refused: m::a no longer accepts a call that it used to; the call is m::a(5): too large"));
  }
  now.operators[0].refused = {{"0b", ""}};
  EXPECT_THAT(regressions(before, now), IsEmpty());
}

TEST(Regression, IsNotReportedBesideTheErrorForTheSameRefusal) {
  auto now = library_run({sample_finding("m::a", Rule::RuntimeRejects, "")});
  now.operators[0].refused = {{fingerprint_of(kKept), ""}};
  EXPECT_THAT(judge(gate_from(library_run()), now).failures(), ElementsAre("1 new error"));
}

TEST(Regression, IsALostDtypeAndNotAGainedOne) {
  auto fewer = library_run();
  fewer.operators[0].kept[0].dtypes = {"float32"};
  EXPECT_THAT(regressions(library_run(), fewer),
              ElementsAre("refused: m::a no longer accepts a kept call in float16, or gives only NaN there; "
                          "the call is m::a(5)"));
  EXPECT_THAT(regressions(fewer, library_run()), IsEmpty());
}

TEST(Regression, IsAnAcceptedFaultThatSpreadsToACallThatPassed) {
  const Finding finding = sample_finding("m::a", Rule::MetaShape, "output 0");
  const auto confined = library_run({finding});
  auto spread = confined;
  spread.operators[0].kept[0].faults = {finding.id()};
  EXPECT_THAT(regressions(confined, spread),
              ElementsAre("spread: m::a now shows the accepted meta/shape (output 0) on a call that used to "
                          "pass; the call is m::a(5)"));
  EXPECT_THAT(regressions(confined, confined), IsEmpty());
  EXPECT_THAT(regressions(spread, spread), IsEmpty());
}

TEST(Regression, IsAnOperatorThatVanishedFromARunThatCoversIt) {
  auto now = without_b();
  EXPECT_THAT(regressions(library_run(), now), ElementsAre(HasSubstr("vanished: m::b")));
  now.environment.libraries = {"/elsewhere/libm-2.so"};
  EXPECT_THAT(regressions(library_run(), now), ElementsAre(HasSubstr("vanished: m::b")));
  EXPECT_EQ(updated(updated({}, library_run()), now).find("m::b"), nullptr);
}

TEST(Regression, IsNotAnOperatorThatTheRunDoesNotCover) {
  std::vector<opvet::Run> runs(4, without_b());
  runs[0].environment.complete = false;
  runs[1].environment.patterns = {"m::a"};
  runs[2].shard = {Shard{1, 2}.owns("m::b") ? 2 : 1, 2};
  runs[3].operators = {checked("other::f")};
  runs[3].environment.libraries = {"libother.so"};
  for (const auto& run : runs) {
    EXPECT_THAT(regressions(library_run(), run), IsEmpty());
    EXPECT_NE(updated(updated({}, library_run()), run).find("m::b"), nullptr);
  }
}

/// The gate with a baseline as the first release wrote it.
Gate outdated_gate_from(const Run& run) {
  Gate gate = gate_from(run);
  for (auto& [op, known] : gate.baseline->operators)
    known = {.schema = known.schema, .unchecked = known.unchecked, .entries = known.entries};
  return gate;
}

/// The run fails against a current baseline, and against an outdated one is only shown, with `why`.
void expect_held(const Run& before, const Run& now, const std::string& why) {
  SCOPED_TRACE(why);
  EXPECT_EQ(judge(gate_from(before), now).exit_status(), 1);
  const Verdict verdict = judge(outdated_gate_from(before), now);
  EXPECT_THAT(verdict.failures(), IsEmpty());
  ASSERT_EQ(verdict.held.size(), 1U);
  EXPECT_THAT(verdict.held[0].message, HasSubstr(why));
}

TEST(Upgrade, ANewRuleIsShownAndGatesOnlyAfterAnUpdate) {
  for (const Rule rule : {Rule::MetaRaises, Rule::RuntimeRejects, Rule::ValuesPrecision, Rule::AutogradSecond,
                          Rule::LayoutBounds}) {
    const auto now = library_run({sample_finding("m::a", rule, "")});
    expect_held(library_run(), now, "the rule is new");
    Gate gate = outdated_gate_from(library_run());
    gate.baseline = updated(*gate.baseline, library_run());
    EXPECT_EQ(judge(gate, now).exit_status(), 1);
  }
}

TEST(Upgrade, SoDoesARaisedSeverity) {
  Finding milder = sample_finding("m::a");
  milder.severity = Severity::Warning;
  expect_held(library_run({milder}), library_run({sample_finding("m::a")}), "graded lower");
  expect_held(library_run(), library_run({sample_finding("m::a", Rule::MetaStrides)}),
              "used to be a warning");
}

TEST(Upgrade, SoDoesWhatTheEarlierReleaseDidNotLookAt) {
  Finding finding = sample_finding("m::a", Rule::LayoutStrided, "grad of output 0");
  finding.symptom = Symptom::WrongValues;
  EXPECT_EQ(judge(outdated_gate_from(library_run()), library_run({finding})).exit_status(), 1);
  finding.symptom = Symptom::Raises;
  expect_held(library_run(), library_run({finding}), "has widened");
  finding.rule = Rule::AutogradRaises;
  EXPECT_EQ(judge(outdated_gate_from(library_run()), library_run({finding})).exit_status(), 1);
  finding.message += ": TypeError: unsupported operand";
  expect_held(library_run(), library_run({finding}), "has widened");
  finding.rule = Rule::LayoutUninitialized;
  EXPECT_EQ(judge(outdated_gate_from(library_run()), library_run({finding})).exit_status(), 1);
  finding.invented = Invented::Size;
  expect_held(library_run(), library_run({finding}), "larger sizes");
  auto unchecked = library_run();
  unchecked.operators[0] = {
      .op = "m::a", .schema = unchecked.operators[0].schema, .reason = "it is too slow"};
  expect_held(unchecked, library_run({sample_finding("m::a")}), "used to be unchecked");
}

TEST(Upgrade, SoDoesANewCondition) {
  expect_held(library_run(), without_b(), "nothing defines it any more");
  auto without_values = library_run();
  without_values.operators[1].checks["forward"] = {Status::Inconclusive, 0, "its results are all NaN"};
  expect_held(library_run(), without_values, "now counts as unchecked");
}

TEST(Upgrade, AnEntryMayGoStaleOnlyIfItsRuleHasNarrowed) {
  expect_held(library_run({sample_finding("m::a", Rule::SchemaAlias)}), library_run(), "has narrowed");
  EXPECT_THAT(judge(outdated_gate_from(library_run({sample_finding("m::a")})), library_run()).failures(),
              ElementsAre("1 stale baseline entry"));
}

TEST(Upgrade, HoldsBackNeitherAnOldRuleNorANewOperator) {
  const Gate gate = outdated_gate_from(library_run());
  EXPECT_TRUE(judge(gate, library_run()).passed());
  EXPECT_THAT(judge(gate, library_run({sample_finding("m::a")})).failures(), ElementsAre("1 new error"));
  auto now = library_run();
  now.operators.push_back(checked("m::c", {sample_finding("m::c", Rule::MetaRaises, "")}));
  EXPECT_THAT(judge(gate, now).failures(), ElementsAre("1 new error"));
}

}  // namespace
}  // namespace opvet
