#include "reports/terminal.h"

#include "tests/reports/samples.h"

namespace opvet {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Printable, KeepsTextAndEscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(printable("naïve → 𝔁 \"q\" \\"), "naïve → 𝔁 \"q\" \\");
  EXPECT_EQ(printable("a\x1b[2J\r\n\t\x7f\xc2\x9b"), R"(a\u001b[2J\u000d\n\t\u007f\u009b)");
  EXPECT_EQ(printable(std::string{'\xe2', '\x80', '\xae', '\0'}), R"(\u202e\u0000)");
  EXPECT_EQ(printable("\xff \xc0\xaf \xed\xa0\x80 \xe2\x82"), R"(\xff \xc0\xaf \xed\xa0\x80 \xe2\x82)");
}

TEST(Terminal, AFindingReadsLikeACompilers) {
  const ScratchFolder folder;
  Finding finding = sample_finding("m::smooth", Rule::CompositeWrite);
  finding.location = {"backward", folder.write("smooth.cpp", "{\r\n\tresult.add_(grad);\r\n}"), 2};
  finding.wrapped = {"grad"};
  finding.choices = {.tensors = {"x", "grad"}, .failing_count = 2, .total = 8};
  finding.call_text = "m::smooth(width=1)";
  finding.trace = {"aten::zeros", "aten::add_.Tensor"};
  finding.help = "add out of place";
  EXPECT_EQ(render_finding(finding, false), "error[composite/write]: m::smooth misbehaves\n  --> " +
                                                finding.location.file +
                                                R"(:2 in backward
   |
 2 |     result.add_(grad);
   |
   = why:   )" + std::string(info_of(finding.rule).why) +
                                                R"(
   = when:  forward, only grad wrapped (2 of 8 choices fail)
            (a wrapped tensor stands in for those of vmap, torch.compile and subclasses: operators work on it, and it has no memory of its own)
   = call:  m::smooth(width=1)
   = trace: aten::zeros -> aten::add_.Tensor
   = help:  add out of place
   = repro: {"op":"m::smooth","args":[1],"kwargs":{}}
)");
  EXPECT_THAT(render_finding(finding, true), HasSubstr("\x1b[1;31merror[composite/write]"));
}

TEST(Terminal, ARunEndsWithItsErrorsAndCountsAndSaysWhatWentUnchecked) {
  auto run = run_of({faulty("m::a"), checked("m::b", {sample_finding("m::b", Rule::MetaMissing)}),
                     unchecked("m::c"), faulty("m::d")});
  run.operators[3].findings[0].baselined = true;
  const std::string text = render_run(run, {});
  EXPECT_THAT(text, HasSubstr("m::c: every call was rejected"));
  EXPECT_LT(text.find("warning[meta/missing]"), text.find("error[composite/item]"));
  EXPECT_THAT(text,
              HasSubstr("4 operators: 1 passed, 2 failed, 1 unchecked\n3 calls; 6 wrapped/plain choices"));
  EXPECT_THAT(text, HasSubstr("1 error, 1 warning, 0 notes; 1 in the baseline"));
  EXPECT_THAT(text, Not(HasSubstr("m::d")));
  EXPECT_THAT(render_run(run, {.verbose = true}), HasSubstr("m::d misbehaves (baselined)"));
}

TEST(Terminal, ShowsOneCauseOnceAndSilentlyWrongValuesFirst) {
  const auto strided = [](const std::string& op, const std::string& argument) {
    return sample_finding(op, Rule::LayoutStrided, argument);
  };
  auto run =
      run_of({faulty("m::a"), checked("m::step", {strided("m::step", "x"), strided("m::step", "state")}),
              checked("m::step_.out", {strided("m::step_.out", "x")}), faulty("m::z")});
  run.operators[0].findings[0].symptom = run.operators[3].findings[0].symptom = Symptom::Raises;
  const std::string text = render_run(run, {});
  EXPECT_THAT(text, testing::StartsWith("error[layout/strided]: m::step misbehaves"));
  EXPECT_EQ(text.rfind("error[layout/strided]"), 0U);
  EXPECT_THAT(text, HasSubstr("= same:  m::step (state)\n            m::step_.out (x)\n"));
  EXPECT_THAT(text, HasSubstr("5 errors, 0 warnings, 0 notes; the errors have 3 causes"));
  EXPECT_EQ(text.find("a wrapped tensor stands in"), text.rfind("a wrapped tensor stands in"));
  EXPECT_THAT(render_run(run, {.verbose = true}), HasSubstr("m::step_.out misbehaves"));
}

TEST(Terminal, GivesTheRemedyInTheLanguageOfTheCodeAtFault) {
  Finding finding = sample_finding("m::a", Rule::RuntimeCrash);
  finding.location = {"f", "ops.cpp", 1};
  EXPECT_THAT(render_finding(finding, false), HasSubstr("TORCH_CHECK"));
  finding.location.file = "ops.py";
  EXPECT_THAT(render_finding(finding, false), HasSubstr("torch._check"));
  for (const RuleInfo& rule : all_rules()) {
    finding.rule = rule.rule;
    EXPECT_THAT(render_finding(finding, false),
                Not(testing::ContainsRegex("help:.*(at::|torch::|TORCH_|sym_size)")));
  }
}

TEST(Terminal, FoldsNotesIntoOneLineARule) {
  const auto noted = [](const std::string& op, Rule rule) {
    Finding finding = sample_finding(op, rule);
    finding.severity = Severity::Note;
    return checked(op, {finding});
  };
  auto run = run_of({noted("m::a", Rule::MetaShape), noted("m::b", Rule::MetaShape),
                     noted("m::c", Rule::MetaShape), noted("m::d", Rule::CompositeItem)});
  run.operators[3].findings[0].inherited = true;
  run.operators[3].findings[0].cause = "aten::narrow";
  EXPECT_THAT(render_run(run, {}),
              testing::StartsWith("note[composite/item]: m::d misbehaves (inherited from aten::narrow)\n"
                                  "note[meta/shape]: m::a misbehaves (and 2 more; --verbose lists them)\n"
                                  "\n4 operators"));
  EXPECT_THAT(render_run(run, {}), HasSubstr("4 notes"));
  EXPECT_THAT(render_run(run, {.verbose = true}), HasSubstr("note[meta/shape]: m::c misbehaves\n   = why:"));
}

TEST(Terminal, SaysWhyAFindingIsMilderThanItsRuleAndWhatOpvetChose) {
  Finding finding = sample_finding("m::a");
  EXPECT_THAT(render_finding(finding, false), Not(HasSubstr("grade:")));
  finding.standing = Standing::Exotic;
  finding.why_exotic = "nobody does this";
  finding.invented = Invented::ZeroDim;
  EXPECT_THAT(render_finding(finding, false), HasSubstr("= grade: an exotic call: nobody does this\n"));
  EXPECT_THAT(render_finding(finding, false), HasSubstr("(opvet chose: zero-dim)"));
}

TEST(Terminal, CountsRejectedCallsAndPartlyCheckedOperatorsAndSaysWhy) {
  auto run = run_of({checked("m::a"), checked("m::b")});
  EXPECT_THAT(render_run(run, {}), Not(HasSubstr("partly")));
  run.operators[0].checks["gradient"] = {Status::Inconclusive, 0, "unstable"};
  run.operators[1].rejected = 2;
  run.operators[1].reason = "x must be 2-D";
  const std::string text = render_run(run, {});
  EXPECT_THAT(text, HasSubstr("m::a (gradient): unstable"));
  EXPECT_THAT(text, HasSubstr("m::b: rejected 2 of 3 calls; the last with x must be 2-D"));
  EXPECT_THAT(text, HasSubstr("; 1 partly checked\n2 calls accepted, 2 rejected;"));
}

}  // namespace
}  // namespace opvet
