#include <gmock/gmock.h>

#include "model/finding.h"

namespace opvet {
namespace {

std::string cause_of(const std::string& op, const std::string& argument = "x",
                     CodePart part = CodePart::Kernel) {
  return Finding{.op = op, .rule = Rule::LayoutStrided, .concerns = argument, .part = part}.cause_id();
}

TEST(Cause, IsSharedByTheFormsOfAnOperatorAndByItsArguments) {
  for (const char* form :
       {"aten::add.out", "aten::add_.Tensor", "aten::_foreach_add_.List", "aten::add_functional"})
    EXPECT_EQ(cause_of(form, "other"), cause_of("aten::add")) << form;
  EXPECT_EQ(cause_of("aten::add_backward"), cause_of("aten::add", "x", CodePart::Backward));
}

TEST(Cause, DiffersForAnotherOperatorPartOrRule) {
  for (const char* other : {"aten::addmm", "aten::_add_relu", "other::add"})
    EXPECT_NE(cause_of(other), cause_of("aten::add"));
  EXPECT_NE(cause_of("aten::add", "x", CodePart::Backward), cause_of("aten::add"));
  EXPECT_NE((Finding{.op = "aten::add", .rule = Rule::LayoutBounds}.cause_id()), cause_of("aten::add"));
}

TEST(Cause, OfAnInheritedFaultIsThatOfTheInnerOperator) {
  const Finding caller{.op = "m::f",
                       .rule = Rule::LayoutStrided,
                       .cause = "aten::median.dim",
                       .location = {"f", "f.py", 3},
                       .inherited = true};
  EXPECT_EQ(caller.cause_id(), cause_of("aten::median.dim_values"));
}

TEST(Cause, IsSharedByALineThatIsTheFaultAndNotByOneThatOnlyRaises) {
  const auto at = [](const std::string& op, Rule rule, int line) {
    return Finding{.op = op, .rule = rule, .location = {"helper", "ops.py", line}}.cause_id();
  };
  EXPECT_EQ(at("m::a", Rule::CompositeItem, 3), at("m::b", Rule::CompositeItem, 3));
  EXPECT_NE(at("m::a", Rule::CompositeItem, 3), at("m::a", Rule::CompositeItem, 4));
  EXPECT_NE(at("m::a", Rule::RuntimeRejects, 3), at("m::b", Rule::RuntimeRejects, 3));
}

}  // namespace
}  // namespace opvet
