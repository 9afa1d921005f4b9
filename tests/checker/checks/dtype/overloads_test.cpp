#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor half(const Tensor& x) { return x / 2; }

TORCH_LIBRARY(overloads_test, m) {
  m.def("truncating(Tensor x) -> Tensor", half);
  m.def("truncating_(Tensor(a!) x) -> Tensor(a!)", [](Tensor& x) -> Tensor& { return x.copy_(half(x)); });
  m.def("strict(Tensor x) -> Tensor", half);
  m.def("strict.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", [](const Tensor& x, Tensor& out) -> Tensor& {
    TORCH_CHECK(out.scalar_type() == x.scalar_type(), "out must have x's dtype");
    return at::div_out(out, x, 2);
  });
  m.def("sound(Tensor x) -> Tensor", half);
  m.def("sound_(Tensor(a!) x) -> Tensor(a!)", [](Tensor& x) -> Tensor& { return x.div_(2); });
  m.def("sound.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)",
        [](const Tensor& x, Tensor& out) -> Tensor& { return at::div_out(out, x, 2); });
}

OperatorResult check(const std::string& name, const std::vector<c10::IValue>& arguments) {
  return check_op("overloads_test::" + name, arguments, only({"dtype/promotion"}));
}

TEST(Overloads, WarnsFromEitherSideOfAnInPlaceFormThatTruncates) {
  const Finding functional = check("truncating", {vector3()}).findings.at(0);
  EXPECT_EQ(functional.message,
            "overloads_test::truncating returns float32, but overloads_test::truncating_ writes its result "
            "into int64");
  EXPECT_TRUE(reproduces(functional));
  EXPECT_TRUE(reproduces(check("truncating_", {vector3()}).findings.at(0)));
}

TEST(Overloads, WarnsFromEitherSideOfAnOutFormThatRefusesTheResultsDtype) {
  EXPECT_THAT(check("strict", {vector3()}).findings.at(0).message, HasSubstr("refuses to write float32"));
  EXPECT_TRUE(reproduces(check("strict.out", {vector3(), vector3()}).findings.at(0)));
}

TEST(Overloads, PassesFormsThatAgree) {
  for (const OperatorResult& result : {check("sound", {vector3()}), check("sound_", {vector3()}),
                                       check("sound.out", {vector3(), vector3()})}) {
    EXPECT_THAT(result.findings, IsEmpty());
    EXPECT_EQ(result.checks.at("overloads").status, Status::Pass);
  }
}

}  // namespace
}  // namespace opvet::testing
