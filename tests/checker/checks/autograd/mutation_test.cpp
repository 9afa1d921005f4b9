#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor square(const Tensor& x) { return x * x; }

std::vector<std::string> faults(const Subject& subject) {
  return found(vet(subject, {vector3()}, "autograd/mutation"));
}

TEST(BackwardWrites, TheIncomingGradientIsNoScratchSpaceButItsCloneIs) {
  EXPECT_THAT(
      faults(with_backward(square, [](const Tensor& x, const Tensor& grad) { return grad.mul_(2 * x); })),
      ElementsAre("error autograd/mutation grad of output 0"));
  EXPECT_THAT(faults(with_backward(
                  square, [](const Tensor& x, const Tensor& grad) { return grad.clone().mul_(2 * x); })),
              IsEmpty());
}

TEST(BackwardWrites, AnArgumentIsNotWrittenEvenBehindItsVersionCounter) {
  EXPECT_THAT(
      faults(with_backward(
          square, [](const Tensor& x, const Tensor& grad) { return grad * x.variable_data().mul_(2); })),
      ElementsAre("error autograd/mutation x"));
}

struct Doubling : torch::autograd::Function<Doubling> {
  static Tensor forward(torch::autograd::AutogradContext* context, const Tensor& x, int way) {
    context->save_for_backward({x * 2});
    context->saved_data["way"] = way;
    return x * x;
  }

  static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& grads) {
    const Tensor slope = context->get_saved_variables()[0];
    const std::int64_t way = context->saved_data["way"].toInt();
    const Tensor scratch = way == 0 ? slope.clone() : way == 1 ? slope : slope.variable_data();
    return {scratch.mul_(grads[0]), {}};
  }
};

TEST(BackwardWrites, ASavedIntermediateShowsInASecondPass) {
  const auto in_way = [](int way) {
    return faults(unary([=](const Tensor& x) { return Doubling::apply(x, way); }));
  };
  EXPECT_THAT(in_way(0), IsEmpty());
  EXPECT_THAT(in_way(1), ElementsAre("error autograd/mutation a saved tensor"));
  EXPECT_THAT(in_way(2), ElementsAre("error autograd/mutation a saved tensor"));
}

}  // namespace
}  // namespace opvet::testing
