#include "checker/judge/severity.h"

#include <gmock/gmock.h>

namespace opvet {
namespace {

using enum Severity;

Finding vouched(Rule rule, Symptom symptom) {
  return {.op = "m::f", .rule = rule, .standing = Standing::Vouched, .symptom = symptom};
}

TEST(Severity, FollowsFromTheSymptomAndTheStanding) {
  struct Row {
    Symptom symptom;
    Severity vouched;
    Severity ordinary;
    Severity exotic_or_inherited;
  };
  const std::vector<Row> rows = {
      {Symptom::WrongValues, Error, Error, Warning}, {Symptom::Crash, Error, Error, Warning},
      {Symptom::Raises, Error, Error, Note},         {Symptom::Metadata, Error, Error, Note},
      {Symptom::Refusal, Warning, Warning, Note},    {Symptom::SilentlyLacks, Error, Warning, Note},
      {Symptom::LoudlyLacks, Warning, Note, Note},   {Symptom::Harmless, Note, Note, Note},
  };
  for (const Row& row : rows) {
    SCOPED_TRACE(static_cast<int>(row.symptom));
    Finding finding = vouched(Rule::CompositeResult, row.symptom);
    EXPECT_EQ(severity_of(finding), row.vouched);
    finding.standing = Standing::Ordinary;
    EXPECT_EQ(severity_of(finding), row.ordinary);
    finding.standing = Standing::Exotic;
    EXPECT_EQ(severity_of(finding), row.exotic_or_inherited);
    finding.inherited = true;
    EXPECT_EQ(severity_of(finding), row.exotic_or_inherited);
    finding.standing = Standing::Vouched;
    EXPECT_EQ(severity_of(finding), row.exotic_or_inherited);
  }
}

TEST(Severity, IsTheRulesOwnAtFullStandingAndNeverMore) {
  for (const RuleInfo& rule : all_rules()) {
    EXPECT_EQ(severity_of(vouched(rule.rule, rule.symptom)), rule.severity) << rule.name;
    EXPECT_EQ(severity_of(vouched(rule.rule, Symptom::WrongValues)), rule.severity) << rule.name;
  }
}

TEST(Severity, OfAFlakyFindingIsAtMostAWarning) {
  Finding finding = vouched(Rule::AutogradRaises, Symptom::Raises);
  finding.flaky = true;
  EXPECT_EQ(severity_of(finding), Warning);
  finding.inherited = true;
  EXPECT_EQ(severity_of(finding), Note);
}

TEST(Severity, WrongStridesAreAnErrorOnlyOutsideATen) {
  Finding finding = vouched(Rule::MetaStrides, Symptom::Metadata);
  EXPECT_EQ(severity_of(finding), Error);
  finding.op = "aten::f";
  EXPECT_EQ(severity_of(finding), Warning);
  finding.rule = Rule::MetaShape;
  EXPECT_EQ(severity_of(finding), Error);
}

}  // namespace
}  // namespace opvet
