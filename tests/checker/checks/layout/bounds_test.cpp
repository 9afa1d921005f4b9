#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

/// The elements, and those after them up to a whole block of 4. Reading those is the fault under test.
[[gnu::no_sanitize_address]] Tensor whole_blocks(const Tensor& x) {
  TORCH_CHECK(x.is_contiguous() && x.dim() == 1);
  Tensor blocks = x.new_empty({(x.numel() + 3) / 4 * 4});
  const auto* from = static_cast<const volatile char*>(x.const_data_ptr());
  auto* to = static_cast<char*>(blocks.mutable_data_ptr());
  for (std::size_t i = 0; i < blocks.nbytes(); ++i) to[i] = from[i];
  return blocks;
}

std::vector<std::string> faults(const Subject& subject, std::int64_t size) {
  return found(vet(subject, {sample({size})}, "layout/bounds"));
}

TEST(Bounds, AnUnmaskedLoadIsAnErrorUnlessTheBlocksAreFull) {
  const Subject subject = unary([](const Tensor& x) { return whole_blocks(x).sum(); });
  EXPECT_THAT(faults(subject, 7), ElementsAre("error layout/bounds output 0"));
  EXPECT_THAT(faults(subject, 8), IsEmpty());
}

TEST(Bounds, ALoadThatOnlyANegativeNeighbourShowsIsFound) {
  EXPECT_THAT(faults(unary([](const Tensor& x) { return (whole_blocks(x) < 0).sum(); }), 7),
              ElementsAre("error layout/bounds output 0"));
}

TEST(Bounds, AMaskMustSelectAndNotMultiply) {
  const auto masked = [](bool multiplies) {
    return unary([=](const Tensor& x) {
      const Tensor block = whole_blocks(x);
      const Tensor mask = at::arange(block.numel()) < x.numel();
      return (multiplies ? block * mask : at::where(mask, block, 0)).sum();
    });
  };
  EXPECT_THAT(faults(masked(true), 7), ElementsAre("error layout/bounds output 0"));
  EXPECT_THAT(faults(masked(false), 7), IsEmpty());
}

TEST(Bounds, BackwardMustNotReadPastTheIncomingGradient) {
  const Subject subject =
      with_backward([](const Tensor& x) { return x + x.sum(); },
                    [](const Tensor& /*x*/, const Tensor& grad) { return grad + whole_blocks(grad).sum(); });
  EXPECT_THAT(faults(subject, 7), ElementsAre("error layout/bounds grad of x"));
}

}  // namespace
}  // namespace opvet::testing
