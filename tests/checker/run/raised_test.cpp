#include "checker/run/raised.h"

#include <stdexcept>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using enum Raised::Manner;

constexpr bool kAuthors = false;
constexpr bool kPyTorchs = true;

Raised raised_by(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    return describe_exception();
  }
  return {.type = "nothing was raised"};
}

Raised raised(const char* type, const char* text, Raised::Manner manner = Check, bool in_pytorch = kAuthors) {
  return {.type = type, .message = text, .text = text, .manner = manner, .in_pytorch = in_pytorch};
}

TEST(Raised, KeepsTheTypeAndWhoseLineItWas) {
  const Raised own = raised_by([] { TORCH_CHECK(false, "first line\nsecond line"); });
  EXPECT_EQ(own.type, "c10::Error");
  EXPECT_EQ(own.message, "first line");
  EXPECT_THAT(own.text, HasSubstr("second line"));
  EXPECT_EQ(own.manner, Check);
  EXPECT_FALSE(own.in_pytorch);
  EXPECT_TRUE(raised_by([] { vector3().view({7}); }).in_pytorch);
  EXPECT_TRUE(raised_by([] { vector3().size(4); }).in_pytorch);
  EXPECT_TRUE(raised_by([] { at::dot(vector3(), vector3(at::kDouble)); }).in_pytorch);
  EXPECT_EQ(raised_by([] { TORCH_CHECK_NOT_IMPLEMENTED(false, "later"); }).type, "NotImplementedError");
}

TEST(Raised, TellsAThrowOfTheAuthorsFromOneOfTheLanguages) {
  EXPECT_EQ(raised_by([] { throw std::runtime_error("no"); }).manner, Check);
  EXPECT_EQ(raised_by([] { throw std::invalid_argument("no"); }).manner, Check);
  EXPECT_EQ(raised_by([] { Shape().at(0) = 1; }).manner, Accident);
  const Raised number = raised_by([] { throw 7; });
  EXPECT_EQ(number.type, "unknown");
  EXPECT_EQ(number.manner, Accident);
}

TEST(Raised, AnInternalAssertionIsABugAndACheckIsNot) {
  EXPECT_TRUE(is_about(raised_by([] { TORCH_INTERNAL_ASSERT(false); }), Topic::Bug));
  EXPECT_FALSE(is_about(raised_by([] { TORCH_CHECK(false, "x must be 2-D"); }), Topic::Bug));
}

TEST(Raised, EachTopicHasItsSignsAndNotThoseOfALookAlike) {
  struct Row {
    Topic topic;
    Raised about;
    Raised not_about;
  };
  const char* error = "RuntimeError";
  const std::vector<Row> rows = {
      {Topic::Typo, raised("NameError", "name 'y' is not defined", Accident),
       raised("AttributeError", "no 'y'", Accident)},
      {Topic::Misfit, raised("TypeError", "f() takes 1 positional argument but 2 were given", Accident),
       raised("TypeError", "give 1 positional argument but no more", Statement)},
      {Topic::Misfit, Raised{.text = "Unable to cast 3.0 to Tensor"},
       Raised{.text = "RuntimeError: expected a Tensor for 'x'. Unable to cast 3.0 to Tensor"}},
      {Topic::UsesNone, raised("TypeError", "'NoneType' is not iterable", Accident),
       raised("TypeError", "'NoneType' is no bias", Statement)},
      {Topic::Aliases, raised(error, "it may not alias any inputs"), raised(error, "x and y may not alias")},
      {Topic::NeedsBackward, raised(error, "checkpoint is incompatible with .grad()"),
       raised(error, "no .grad()")},
      {Topic::Bug, raised("AttributeError", "no 'y'"), raised("ValueError", "no 'y'")},
      {Topic::NoFormula, raised(error, "but no autograd formula was registered"),
       raised(error, "derivative for aten::f is not implemented")},
      {Topic::NoDerivative, raised(error, "Trying to use forward AD with f that does not support it"),
       raised(error, "element 0 of tensors does not require grad")},
      {Topic::Unsupported, raised(error, "\"f\" not implemented for 'Half'"),
       raised(error, "unsupported operation: more than one element of the written-to tensor")},
      {Topic::Unsupported, raised("NotImplementedError", ""),
       raised(error, "Trying to set a forward gradient that has a different size. This is not supported")},
      {Topic::IllConditioned, raised(error, "the input matrix is singular"), raised(error, "not a matrix")},
      {Topic::Dtypes, raised(error, "expected scalar type Float but found Double"),
       raised(error, "size mismatch")},
      {Topic::NeedsMemory, raised(error, "Cannot access data pointer of Tensor"),
       raised(error, "Tensor.item() cannot be called on meta tensors")},
      {Topic::NeedsValues, raised(error, "Tensor.item() cannot be called on meta tensors"),
       raised(error, "There was no fake impl registered. It may be data-dependent")},
      {Topic::NoVmapRule, raised(error, "NYI: querying is_contiguous inside of vmap"),
       raised(error, "the accompanying mask has another size")},
      {Topic::Restricted, raised(error, "only batch dimension 0 is supported"),
       raised(error, "size mismatch")},
      {Topic::NeedsValues, raised("GuardOnDataDependentSymNode", "u0 > 1"), raised(error, "u0 > 1")},
      {Topic::NoMetaKernel, raised(error, "Could not run 'm::f' with arguments from the 'Meta' backend"),
       raised(error, "Could not run 'm::f' with arguments from the 'CUDA' backend")},
  };
  for (const Row& row : rows) {
    EXPECT_TRUE(is_about(row.about, row.topic)) << row.about.type << ": " << row.about.text;
    EXPECT_FALSE(is_about(row.not_about, row.topic)) << row.not_about.type << ": " << row.not_about.text;
  }
}

TEST(Raised, OnlyWhatSaysThatACaseIsLeftOutIsARefusal) {
  struct Row {
    Raised raised;
    bool on_purpose;
    bool refusal;
  };
  const std::vector<Row> rows = {
      {raised("ValueError", "use the other kernel", Statement), true, true},
      {raised("AttributeError", "no such mode", Statement), true, true},
      {raised("c10::Error", "half is not supported", Check), true, true},
      {raised("NotImplementedError", "later", Check), true, true},
      {raised("c10::Error", "grad must be contiguous", Check), true, false},
      {raised("c10::Error", "a contiguous grad is supported", Check), true, false},
      {raised("c10::Error", "false INTERNAL ASSERT FAILED, not implemented", Check), false, false},
      {raised("TypeError", "unsupported operand type(s) for *", Accident), false, false},
      {raised("KeyError", "derivative for x", Accident), false, false},
      {raised("c10::Error", "\"dot\" not implemented for 'Half'", Check, kPyTorchs), false, false},
      {raised("ValueError", "unsupported mode", Statement, kPyTorchs), false, false},
      {raised("c10::Error", "derivative for aten::f is not implemented", Check, kPyTorchs), false, true},
      {raised("c10::Error", "the input matrix is singular", Check, kPyTorchs), false, true},
  };
  const OperatorInfo info{"mylib::f"};
  for (const Row& row : rows) {
    EXPECT_EQ(is_on_purpose(row.raised, info), row.on_purpose) << row.raised.text;
    EXPECT_EQ(is_refusal(row.raised, info), row.refusal) << row.raised.text;
  }
}

TEST(Raised, PyTorchsChecksAreTheAuthorsInItsOwnOperators) {
  const OperatorInfo& info = get_operator("aten::dot");
  EXPECT_TRUE(is_refusal(raised("c10::Error", "not implemented for 'Half'", Check, kPyTorchs), info));
  const Raised sizes = raised("c10::Error", "inconsistent tensor size", Check, kPyTorchs);
  EXPECT_TRUE(is_on_purpose(sizes, info));
  EXPECT_FALSE(is_refusal(sizes, info));
}

}  // namespace
}  // namespace opvet::testing
