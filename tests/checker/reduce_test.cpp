#include "checker/variants/resize.h"
#include "model/limits.h"
#include "op_registry/tensors/convert.h"
#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using Integers = std::vector<std::int64_t>;

Value shaped(Shape shape) { return TensorValue{.shape = std::move(shape)}; }

/// The values after the first way to reduce them.
std::vector<Value> reduced(const std::vector<std::string>& names, std::vector<Value> values) {
  const Sizes sizes(callable_subject("f", names, {}).info, std::move(values), {});
  return sizes.apply(sizes.rows_first(sizes.free()));
}

const TensorValue& tensor_in(const Value& value) { return std::get<TensorValue>(value); }

/// A large call whose numbers are drawn from the seed.
Call large_call(const Shape& shape = {128, 1024}) { return {"f", {shaped(shape)}}; }

TEST(Resize, RowsGoBeforeTheLastDimensionAndIntegersFollow) {
  const auto values = reduced({"x", "weight", "rows", "count", "dim"},
                              {shaped({2048, 4096}), shaped({4096}), 2048, 2048 * 4096, 1});
  EXPECT_EQ(values, (std::vector<Value>{shaped({4, 4096}), shaped({4096}), 4, 4 * 4096, 1}));
}

TEST(Resize, EqualSizesStayEqualAndOthersStayApart) {
  const auto values = reduced({"x", "weight"}, {shaped({512, 1024}), shaped({4096, 1024})});
  EXPECT_EQ(tensor_in(values[0]).shape[1], tensor_in(values[1]).shape[1]);
  EXPECT_NE(tensor_in(values[0]).shape[0], tensor_in(values[1]).shape[0]);
}

TEST(Resize, ATensorKeepsItsFirstElementsAndItsOrderInMemory) {
  const TensorValue large = from_tensor(at::arange(300000, at::kFloat).view({300, 1000}).t());
  const TensorValue small = tensor_in(reduced({"x"}, {large})[0]);
  EXPECT_EQ(small.strides, (Shape{1, small.shape[0]}));
  EXPECT_TRUE(to_tensor(small).equal(to_tensor(large).narrow(0, 0, small.shape[0])));
}

TEST(Resize, IndicesStayWithinTheTableAndOffsetsKeepTheirRows) {
  const TensorValue indices{.dtype = Dtype::Int64, .shape = {3}, .data = Integers{0, 4000, 7999}};
  const auto values = reduced({"table", "indices"}, {shaped({8000, 512}), indices});
  const std::int64_t rows = tensor_in(values[0]).shape[0];
  EXPECT_LT(rows, 100);
  EXPECT_THAT(std::get<Integers>(*tensor_in(values[1]).data), ElementsAre(0, rows / 2, rows - 1));
  const auto ragged = reduced({"table", "offsets"}, {shaped({8000, 512}), indices});
  EXPECT_EQ(tensor_in(ragged[0]).shape[0], 8000);
  EXPECT_EQ(ragged[1], Value(indices));
}

TEST(Resize, DistinctIndicesStayDistinctAndAPermutationStaysWhole) {
  const Value slots = from_tensor(at::arange(100).flip(0).add(300));
  const auto values = reduced({"cache", "slots"}, {shaped({400, 4096}), slots});
  const Tensor kept = to_tensor(tensor_in(values[1]));
  EXPECT_LT(tensor_in(values[0]).shape[0], 400);
  EXPECT_LT(kept.max().item<std::int64_t>(), tensor_in(values[0]).shape[0]);
  EXPECT_TRUE(kept.diff().lt(0).all().item<bool>());
  const Value order = from_tensor(at::arange(400).roll(7));
  const auto permuted = reduced({"x", "order"}, {shaped({400, 4096}), order});
  EXPECT_EQ(permuted[1], order);
  EXPECT_EQ(tensor_in(permuted[0]).shape[0], 400);
}

TEST(Resize, TheLastDimensionMakesRoomForLongRows) {
  const Sizes sizes(callable_subject("f", {"x"}, {}).info, {shaped({1024, 2048})}, {{1024, 2048}});
  const Resizing longer = sizes.with_long(sizes.narrowed_for(sizes.rows_first(sizes.free()), 1024), 1024);
  EXPECT_EQ(tensor_in(sizes.apply(longer)[0]).shape[0], 1024);
  EXPECT_LE(sizes.elements(longer), kHugeCall);
}

TEST(Reduce, AFaultOfAVariantIsShownOnTheReducedCall) {
  const Subject casts_in_half =
      unary([](const Tensor& x) { return x.scalar_type() == at::kHalf ? x.cos() : x.sin(); });
  const OperatorResult result = vet_call(casts_in_half, large_call(), "values/precision");
  ASSERT_THAT(found(result), ElementsAre("error values/precision output 0"));
  EXPECT_TRUE(has_any(result.findings[0].invented, Invented::Reduced));
  EXPECT_LE(element_count(result.findings[0].call), kLargeCall);
  EXPECT_THAT(result.notes, Contains(HasSubstr("reduced call")));
}

TEST(Reduce, AFaultOfTheFullSizeAloneIsStillFoundAndItsCallHasNoData) {
  const Subject subject = with_backward(
      [](const Tensor& x) { return x.sin(); },
      [](const Tensor& x, const Tensor& grad) { return grad * x.cos() * (x.size(0) > 100 ? 2 : 1); });
  const OperatorResult result = vet_call(subject, large_call(), "autograd/wrong");
  ASSERT_THAT(found(result), ElementsAre("error autograd/wrong x"));
  EXPECT_EQ(tensor_in(result.findings[0].call.args[0]).shape, (Shape{128, 1024}));
  EXPECT_FALSE(tensor_in(result.findings[0].call.args[0]).data);
}

TEST(Reduce, ACheckThatRanOnTheReducedCallAloneSaysSo) {
  const OperatorResult result =
      vet_call(unary([](const Tensor& x) { return x.sin(); }), large_call(), "autograd");
  EXPECT_THAT(found(result), IsEmpty());
  EXPECT_EQ(result.checks.at("second").status, Status::Pass);
  EXPECT_EQ(result.checks.at("second").reason, "on the reduced call f(x: float32[16,1024])");
  EXPECT_EQ(result.checks.at("gradient").reason, "");
}

TEST(Reduce, ASizeThatTheOperatorInsistsOnStays) {
  const Subject subject = unary([](const Tensor& x) {
    TORCH_CHECK(x.size(0) == 128, "it takes 128 rows");
    return x.sin();
  });
  EXPECT_THAT(vet_call(subject, large_call(), "autograd/second").checks.at("second").reason,
              HasSubstr("float32[128,"));
}

TEST(Reduce, SizesThatBreakAnUncheckedPreconditionAreNotUsed) {
  // It fills whole blocks of 64 rows.
  const Subject subject = unary([](const Tensor& x) {
    Tensor result = x.new_empty(x.sizes());
    const std::int64_t rows = x.size(0) / 64 * 64;
    result.narrow(0, 0, rows).copy_(x.narrow(0, 0, rows));
    return result;
  });
  const OperatorResult result = vet_call(subject, large_call(), "layout");
  EXPECT_THAT(found(result), IsEmpty());
  EXPECT_EQ(result.checks.at("uninitialized").status, Status::Pass);
}

TEST(Reduce, AKernelThatAlwaysLeavesResultsUnwrittenIsStillReducedInItsFreeSize) {
  const Subject subject = unary([](const Tensor& x) {
    TORCH_CHECK(x.size(0) == 128, "it takes 128 rows");
    Tensor result = x.new_empty(x.sizes());
    result.narrow(0, 0, 127).copy_(x.narrow(0, 0, 127));
    return result;
  });
  const OperatorResult result = vet_call(subject, large_call(), "layout/uninitialized");
  ASSERT_THAT(found(result), ElementsAre("error layout/uninitialized output 0"));
  EXPECT_THAT(result.notes, Contains(HasSubstr("reduced call")));
}

TEST(Reduce, AHugeCallWithNoSmallerFormLeavesTheCostlyChecksUnchecked) {
  const Subject subject = unary([](const Tensor& x) {
    TORCH_CHECK(x.numel() == kHugeCall, "it takes one size");
    return x.sum();
  });
  const OperatorResult result = vet_call(subject, large_call({2048, 1024}), "autograd");
  EXPECT_EQ(result.checks.at("autograd").status, Status::Pass);
  EXPECT_THAT(result.gaps(), ElementsAre("gradient", "second"));
  EXPECT_THAT(result.checks.at("gradient").reason, HasSubstr("too large"));
}

}  // namespace
}  // namespace opvet::testing
