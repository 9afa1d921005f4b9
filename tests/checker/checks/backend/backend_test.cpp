#include <torch/library.h>

#include "checker/run/device.h"
#include "model/error.h"
#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor twice(const Tensor& x) { return x * 2; }

void define(torch::Library& m, const std::string& name, Tensor (*on_lazy)(const Tensor&)) {
  m.def((name + "(Tensor x) -> Tensor").c_str());
  m.impl(name.c_str(), c10::kCPU, twice);
  m.impl(name.c_str(), c10::DispatchKey::Lazy, on_lazy);
}

TORCH_LIBRARY(backend_test, m) {
  define(m, "sound", twice);
  define(m, "single", [](const Tensor& x) { return twice(x).to(at::kFloat); });
  define(m, "summed", [](const Tensor& x) { return twice(x).sum(x.scalar_type()); });
  define(m, "off", [](const Tensor& x) { return x * 2.01; });
  define(m, "rounded", [](const Tensor& x) { return x * 2.00002; });
  define(m, "absent", [](const Tensor& /*x*/) -> Tensor { TORCH_CHECK(false, "not on this device"); });
}

OperatorResult on_lazy(std::string_view op, const std::vector<c10::IValue>& arguments,
                       bool variants = false) {
  return check_op(
      op, arguments,
      {.rules = {Rule::DtypeBackend, Rule::BackendResult}, .variants = variants, .device = "lazy"});
}

TEST(Backend, FindsAnotherDtypeThroughAVariant) {
  const OperatorResult result = on_lazy("backend_test::single", {vector3()}, true);
  ASSERT_THAT(rules_of(result), ElementsAre("dtype/backend"));
  EXPECT_THAT(row_of(result, {"x=float64"}).inferred.at("lazy"), ElementsAre("float32"));
  EXPECT_TRUE(reproduces(result.findings[0], {}, "lazy"));
}

TEST(Backend, FindsAnotherShapeAndOtherValues) {
  EXPECT_THAT(on_lazy("backend_test::summed", {vector3()}).findings.at(0).message,
              HasSubstr("but lazy gives shape []"));
  EXPECT_THAT(rules_of(on_lazy("backend_test::off", {vector3()})), ElementsAre("backend/result"));
}

TEST(Backend, PassesTheSameResultsAndRounding) {
  EXPECT_EQ(on_lazy("backend_test::sound", {vector3()}).status(), Status::Pass);
  EXPECT_EQ(on_lazy("backend_test::rounded", {vector3()}).status(), Status::Pass);
}

TEST(Backend, ComparesNeitherRandomNorUninitialisedValues) {
  EXPECT_EQ(on_lazy("aten::rand_like", {vector3()}).status(), Status::Pass);
  EXPECT_EQ(on_lazy("aten::empty_like", {vector3()}).status(), Status::Pass);
}

TEST(Backend, IsUncheckedWhereTheDeviceRaises) {
  const Outcome outcome = on_lazy("backend_test::absent", {vector3()}).checks.at("backend");
  EXPECT_EQ(outcome.status, Status::Unchecked);
  EXPECT_THAT(outcome.reason, HasSubstr("not on this device"));
}

TEST(Backend, HasNoJobOnCpu) {
  EXPECT_THAT(check_op("aten::sin", {vector3()}, only({"backend"})).checks, IsEmpty());
}

TEST(Device, MustBeKnownAndHaveKernels) {
  EXPECT_NO_THROW(prepare_device("cpu"));
  EXPECT_NO_THROW(prepare_device("lazy"));
  for (const char* name : {"", "gpu", "meta", "xla", "opengl", "privateuseone"}) {
    EXPECT_THROW(prepare_device(name), InputError) << name;
  }
}

}  // namespace
}  // namespace opvet::testing
