#include "reports/reproducer.h"
#include "tests/reports/samples.h"

namespace opvet {
namespace {

TEST(Script, EveryRuleHasOneThatEndsInAFunctionOfItsOwn) {
  for (const RuleInfo& rule : all_rules()) {
    const std::vector<std::string> lines = script_reproducer(sample_finding("m::a", rule.rule, ""), {});
    const std::string& last = lines.back();
    ASSERT_THAT(last, testing::MatchesRegex(R"(sys\.exit\([a-z_]+\(\)\))")) << rule.name;
    const std::string function = last.substr(std::string_view("sys.exit(").size(),
                                             last.size() - std::string_view("sys.exit())").size());
    EXPECT_THAT(lines, testing::Contains("def " + function + ") -> bool:")) << rule.name;
    EXPECT_THAT(lines, testing::Each(testing::Not(testing::HasSubstr("opvet")))) << rule.name;
  }
}

}  // namespace
}  // namespace opvet
