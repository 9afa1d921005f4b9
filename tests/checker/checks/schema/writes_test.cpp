#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

void reverse(const Tensor& x, const Tensor& result) {
  for (std::int64_t i = 0; i < x.numel(); ++i) result[i].copy_(x[x.numel() - 1 - i]);
}

TORCH_LIBRARY(writes_test, library) {
  const auto define = [&](const char* schema, auto kernel) {
    library.def(schema, torch::dispatch(c10::DispatchKey::CPU, kernel));
  };
  define("halve(Tensor(a!) x, bool counts) -> ()", [](const Tensor& x, bool counts) {
    x.variable_data().mul_(0.5);
    if (counts) torch::autograd::impl::bump_version(x);
  });
  define("add_to(Tensor(a!) x, Tensor(b!) total, bool decays) -> ()",
         [](const Tensor& x, const Tensor& total, bool decays) {
           total.add_(x);
           if (decays) x.mul_(0.5);
         });
  define("cap(Tensor(a!) x) -> ()", [](const Tensor& x) {
    if (x.max().item<double>() > 50) x.variable_data().clamp_max_(50);
  });
  define("reverse(Tensor x, Tensor(a!) result, int care) -> ()",
         [](const Tensor& x, const Tensor& result, std::int64_t care) {
           TORCH_CHECK(care != 1 || !x.is_alias_of(result), "x and result overlap");
           reverse(care == 2 ? x.clone() : x, result);
         });
}

TEST(Version, AWriteThroughMemoryMustMoveTheCounter) {
  const Subject halve = op("writes_test::halve");
  EXPECT_THAT(found(vet(halve, {vector3(), false}, "schema/version")), ElementsAre("error schema/version x"));
  EXPECT_EQ(answer(vet(halve, {vector3(), true}, "schema/version"), "version"), "pass");
}

TEST(UnusedWrite, OneCallThatWritesTheArgumentClearsIt) {
  const Subject add_to = op("writes_test::add_to");
  const Call reads = call_of(add_to, {vector3(), vector3(), false});
  const Call writes = call_of(add_to, {vector3(), vector3(), true});
  const Settings settings = only({"schema/unused-write"});
  EXPECT_THAT(found(check_calls(add_to, {reads}, settings)), ElementsAre("warning schema/unused-write x"));
  EXPECT_THAT(found(check_calls(add_to, {reads, writes, reads}, settings)), IsEmpty());
}

TEST(UnusedWrite, AWriteOfLargeValuesOnlyIsProvoked) {
  EXPECT_EQ(answer(vet(op("writes_test::cap"), {vector3()}, "schema/unused-write"), "unused-write"), "pass");
}

TEST(Overlap, AnInputAsTheOutputIsRejectedOrRight) {
  const auto with_care = [](int care) {
    return vet(op("writes_test::reverse"), {vector3(), at::zeros({3}), care}, "schema/overlap");
  };
  EXPECT_THAT(found(with_care(0)), ElementsAre("warning schema/overlap result"));
  EXPECT_EQ(answer(with_care(1), "overlap"), "pass");
  EXPECT_EQ(answer(with_care(2), "overlap"), "pass");
}

TEST(Overlap, AGivenShiftIsComparedAsItIs) {
  const Tensor memory = sample({4});
  const OperatorResult result =
      vet(op("writes_test::reverse"), {memory.slice(0, 0, 3), memory.slice(0, 1, 4), 0}, "schema/overlap",
          /*variants=*/false);
  EXPECT_THAT(found(result), ElementsAre("warning schema/overlap result"));
}

}  // namespace
}  // namespace opvet::testing
