#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

/// The tensor as a kernel sees it that takes it for contiguous. It stays within the storage.
Tensor ignoring_strides(const Tensor& x) { return x.as_strided(x.sizes(), at::empty(x.sizes()).strides()); }

Tensor copy_of(const Tensor& x) { return x.clone(at::MemoryFormat::Contiguous); }

Tensor copy_ignoring_strides(const Tensor& x) { return copy_of(ignoring_strides(x)); }

TORCH_LIBRARY(layout_test, m) {
  m.def("untagged(Tensor x) -> Tensor", copy_ignoring_strides);
  m.def("tagged(Tensor x) -> Tensor", copy_ignoring_strides, {at::Tag::needs_contiguous_strides});
  m.def("copy.out(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", [](const Tensor& x, const Tensor& out) {
    ignoring_strides(out.resize_(x.sizes())).copy_(x);
    return out;
  });
}

std::string verdict(const Subject& subject, const Stack& arguments = {sample({2, 3})}, bool variants = true) {
  return answer(vet(subject, arguments, "layout/strided", variants), "layout");
}

/// Negates its result for the inputs that `is_mishandled`.
Subject mishandling(const std::function<bool(const Tensor&)>& is_mishandled) {
  return unary([=](const Tensor& x) { return is_mishandled(x) ? -x : copy_of(x); });
}

TEST(Layout, AKernelThatIgnoresStridesIsAnError) {
  const Subject subject = unary(copy_ignoring_strides);
  EXPECT_THAT(found(vet(subject, {sample({2, 3})}, "layout/strided")), ElementsAre("error layout/strided x"));
  EXPECT_THAT(verdict(subject, {at::arange(4)}), HasSubstr("sliced"));
  EXPECT_EQ(verdict(unary(copy_of)), "pass");
}

TEST(Layout, ATagOrASpecThatAsksForContiguousTensorsIsHonoured) {
  const auto faults = [](const Subject& subject, const Tensor& x = sample({2, 3})) {
    return found(vet(subject, {x}, "layout/strided"));
  };
  EXPECT_THAT(faults(op("layout_test::untagged")), ElementsAre("error layout/strided x"));
  EXPECT_THAT(faults(op("layout_test::tagged")), IsEmpty());
  EXPECT_THAT(faults(op("layout_test::tagged"), sample({3, 2}).t()), ElementsAre("warning layout/strided x"));
  EXPECT_THAT(faults(op_with_spec("layout_test::untagged", "args.x = 'contiguous(float32[N, M])'")),
              IsEmpty());
  EXPECT_THAT(faults(op_with_spec("layout_test::untagged", "args.x = 'float32[N, M]'")),
              ElementsAre("error layout/strided x"));
}

TEST(Layout, AFaultThatOnlyTheNegBitShowsIsAWarning) {
  EXPECT_THAT(found(vet(mishandling(&Tensor::is_neg), {sample({2, 3})}, "layout/strided")),
              ElementsAre("warning layout/strided x"));
}

TEST(Layout, EachArrangementIsTried) {
  const Stack image = {sample({2, 3, 2, 2}, at::kComplexFloat)};
  const auto channels_last = [](const Tensor& x) { return x.is_contiguous(at::MemoryFormat::ChannelsLast); };
  EXPECT_THAT(verdict(mishandling(channels_last), image), HasSubstr("channels-last"));
  EXPECT_THAT(verdict(mishandling([](const Tensor& x) { return x.storage_offset() > 0; }), image),
              HasSubstr("offset"));
  EXPECT_THAT(verdict(mishandling([](const Tensor& x) { return x.stride(0) == 0; }), image),
              HasSubstr("expanded"));
  EXPECT_THAT(verdict(mishandling([](const Tensor& x) { return x.stride(2) == 3; }), image),
              HasSubstr("narrowed"));
  EXPECT_THAT(verdict(mishandling(&Tensor::is_conj), image), HasSubstr("conjugated"));
  EXPECT_THAT(verdict(mishandling(&Tensor::is_neg), image), HasSubstr("negated"));
}

TEST(Layout, TheFindingsCallReproducesItWithoutVariants) {
  const Subject subject = mishandling([](const Tensor& x) { return x.stride(0) == 0; });
  const OperatorResult first = vet(subject, {sample({2, 3})}, "layout/strided");
  ASSERT_EQ(first.findings.size(), 1);
  EXPECT_EQ(found(vet_call(subject, first.findings[0].call, "layout/strided", /*variants=*/false)),
            found(first));
  EXPECT_EQ(verdict(subject, {sample({2, 3})}, /*variants=*/false), "not-applicable");
}

TEST(Layout, AnOutIsRearrangedEvenIfTheCallLeavesItToBeResized) {
  EXPECT_THAT(found(vet(op("layout_test::copy.out"), {sample({2, 3}), at::empty({0})}, "layout/strided")),
              ElementsAre("error layout/strided out"));
  EXPECT_EQ(verdict(op("aten::sin.out"), {sample({2, 3}), at::empty({0})}), "pass");
}

TEST(Layout, ABackwardThatIgnoresStridesIsAnError) {
  const Unary sine = [](const Tensor& x) { return x.sin(); };
  const Subject of_grad =
      with_backward(sine, [](auto& x, auto& grad) { return ignoring_strides(grad) * x.cos(); });
  const Subject of_input =
      with_backward(sine, [](auto& x, auto& grad) { return grad * ignoring_strides(x).cos(); });
  EXPECT_THAT(found(vet(of_grad, {sample({2, 3})}, "layout/strided")),
              ElementsAre("error layout/strided grad of output 0"));
  EXPECT_THAT(verdict(of_input), HasSubstr("when x is transposed, the gradient of x differs"));
}

TEST(Layout, ForwardMayRejectALayoutButBackwardMustTakeAnyIncomingGradient) {
  const auto strict = [](const Tensor& x) {
    TORCH_CHECK(x.is_contiguous(), "expected a contiguous tensor");
    return x.clone();
  };
  EXPECT_EQ(verdict(with_backward(strict, [&](auto&, auto& grad) { return strict(grad.contiguous()); })),
            "pass");
  EXPECT_THAT(verdict(with_backward(strict, [&](auto&, auto& grad) { return strict(grad); })),
              HasSubstr("backward raises: expected a contiguous tensor"));
  EXPECT_THAT(verdict(with_backward(copy_of, [](auto& x, auto& grad) { return grad.view(-1).view_as(x); })),
              HasSubstr("backward raises: view size"));
}

TEST(Layout, AnotherOrderOfSummationOrOfTiesIsNoFault) {
  const Subject sum =
      unary([](const Tensor& x) { return (x.is_contiguous() ? x : x.flip(0)).cumsum(0).select(0, -1); });
  const Subject last_or_first_maximum = unary(
      [](const Tensor& x) { return x.is_contiguous() ? x.argmax() : x.numel() - 1 - x.flip(0).argmax(); });
  EXPECT_THAT(found(vet(sum, {at::tensor({1e20F, -1e20F, 1.0F})}, "layout/strided")), IsEmpty());
  EXPECT_THAT(found(vet(last_or_first_maximum, {at::tensor({2.0F, 1.0F, 2.0F})}, "layout/strided")),
              IsEmpty());
}

TEST(Layout, AGradientMayBeRoundedAsCoarselyAsTheOutput) {
  const Subject subject = with_backward([](const Tensor& x) { return x.to(at::kFloat); },
                                        [](const Tensor& x, const Tensor& grad) {
                                          return grad.to(at::kDouble) * (x.is_contiguous() ? 1 : 1 + 1e-6);
                                        });
  EXPECT_EQ(verdict(subject, {sample({2, 3}, at::kDouble)}), "pass");
}

TEST(Layout, AnInfinityMayTurnIntoNanButNotIntoANumber) {
  const auto off_the_fast_path = [](double value) {
    return unary([=](const Tensor& x) { return at::full({1}, x.is_contiguous() ? INFINITY : value); });
  };
  EXPECT_EQ(verdict(off_the_fast_path(NAN)), "pass");
  EXPECT_THAT(verdict(off_the_fast_path(0)), HasSubstr("depends on layout"));
  EXPECT_THAT(verdict(off_the_fast_path(-INFINITY)), HasSubstr("depends on layout"));
}

TEST(Layout, AnIntermediateOverflowIsNoFaultAndHidesNone) {
  const Stack huge = {at::tensor({1e30F, 2.0F, 3.0F, 4.0F}).view({2, 2})};
  const Subject magnitude =
      unary([](const Tensor& x) { return x.is_contiguous() ? x.abs() : (x * x).sqrt(); });
  EXPECT_THAT(found(vet(magnitude, huge, "layout/strided")), IsEmpty());
  EXPECT_THAT(verdict(unary(copy_ignoring_strides), huge), HasSubstr("depends on layout"));
}

TEST(Layout, AnExpandedInputsGradientMayBeSharedOutInAnyWay) {
  const Subject subject = unary([](const Tensor& x) { return x.as_strided({2}, {x.stride(0)}).clone(); });
  EXPECT_EQ(verdict(subject, {sample({4})}), "pass");
}

TEST(Layout, AFaultIsFoundWhereEveryValueIsAtAJump) {
  const Subject subject = unary([](const Tensor& x) { return ignoring_strides(x).floor(); });
  EXPECT_THAT(verdict(subject, {at::arange(1.0, 5.0).view({2, 2})}), HasSubstr("transposed"));
}

TEST(Layout, HalfPrecisionResultsAreComparedWithinTheirRounding) {
  const auto off_by = [](double factor) {
    return unary([=](const Tensor& x) { return x * (x.is_contiguous() ? 1 : factor); });
  };
  EXPECT_EQ(verdict(off_by(1.003), {sample({2, 3}, at::kHalf)}), "pass");
  EXPECT_THAT(verdict(off_by(1.5), {sample({2, 3}, at::kHalf)}), HasSubstr("depends on layout"));
}

TEST(Layout, RandomAndOpaqueResultsAreNotCompared) {
  const auto mask = [](const Tensor& x) {
    return ignoring_strides(at::empty_like(x).uniform_()) * ignoring_strides(x);
  };
  EXPECT_EQ(verdict(op("aten::dropout"), {sample({2, 3}), 0.5, true}), "not-applicable");
  EXPECT_EQ(verdict(unary(mask)), "inconclusive");

  Subject subject =
      unary([](const Tensor& x) { return x.is_contiguous() ? x.detach() + 1 : x.detach() + 2; });
  subject.claims.outputs = {{.defined = Defined::Opaque}};
  EXPECT_THAT(found(vet(subject, {sample({2, 3})}, "layout/strided")), IsEmpty());
}

}  // namespace
}  // namespace opvet::testing
