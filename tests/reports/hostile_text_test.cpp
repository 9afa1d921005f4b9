// The end-to-end tests hand such text to real parsers and a browser. Invalid UTF-8 cannot get there through a
// JSON report, so it is tried here.
#include "reports/html.h"
#include "reports/json_report.h"
#include "reports/junit.h"
#include "reports/sarif.h"
#include "reports/terminal.h"
#include "reports/verdict_text.h"
#include "tests/reports/samples.h"

namespace opvet {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(HostileText, StaysTextInEveryFormat) {
  const ScratchFolder folder;
  Finding finding = sample_finding(kHostile, Rule::CompositeItem, kHostile);
  finding.check = finding.help = finding.call_text = finding.cause = kHostile;
  finding.wrapped = finding.trace = finding.combinations = {kHostile};
  finding.location = {kHostile, folder.write("a.cpp", kHostile), 1};
  finding.call.args = {kHostile};
  auto run = run_of({checked(kHostile, {finding}), unchecked("m::" + kHostile)});
  run.notes = run.environment.libraries = {kHostile};
  const Verdict verdict = apply_gate({.baseline = Baseline{}, .baseline_path = kHostile}, run);

  const std::string html = render_html(run, verdict);
  const std::string junit = render_junit(run, verdict);
  for (const std::string& text :
       {html, junit, render_run(run, {.verbose = true}), render_verdict(verdict, false),
        render_json(run, verdict), render_sarif(run, verdict, folder.path()), to_text(updated({}, run))}) {
    EXPECT_THAT(text, HasSubstr("[31m"));
    EXPECT_EQ(text.find_first_of("\x1b\x01\xff"), std::string::npos);
    EXPECT_THAT(text, Not(HasSubstr("\xc3 ")));
  }
  EXPECT_THAT(html, Not(HasSubstr("<!--")));
  EXPECT_THAT(junit, Not(HasSubstr("]]>")));
  EXPECT_THAT(junit, Not(HasSubstr("</script>")));
}

}  // namespace
}  // namespace opvet
