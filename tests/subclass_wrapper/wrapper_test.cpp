#include "subclass_wrapper/wrapper.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <gmock/gmock.h>
#include <torch/autograd.h>
#include <torch/library.h>

#include "subclass_wrapper/interceptor.h"
#include "subclass_wrapper/watch.h"

namespace opvet {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Wrapper : public ::testing::Test {
 protected:
  std::vector<Rule> broken() {
    std::vector<Rule> rules;
    for (const Violation& violation : watch.violations()) rules.push_back(violation.rule);
    return rules;
  }

  static at::Tensor matrix() { return at::arange(6.0).view({2, 3}).clone(); }

  Watch watch;
  at::Tensor x = wrap(matrix());
};

TEST_F(Wrapper, LooksLikeASubclassAndComputesLikeThePlainTensor) {
  EXPECT_TRUE(at::isTensorSubclassLike(x));
  const at::Tensor result = at::cat({x, matrix()}).sin();
  EXPECT_TRUE(is_wrapped(result));
  EXPECT_TRUE(at::equal(unwrap(result), at::cat({matrix(), matrix()}).sin()));
  EXPECT_THAT(broken(), IsEmpty());
}

TEST_F(Wrapper, IsFoundInOptionalTensorsAndListsOfThem) {
  EXPECT_TRUE(is_wrapped(at::clamp(matrix(), std::nullopt, std::optional(x))));
  const c10::List<std::optional<at::Tensor>> indices({std::nullopt, wrap(at::tensor({2L}))});
  EXPECT_TRUE(at::equal(unwrap(at::index(matrix(), indices)), matrix().slice(1, 2)));
  EXPECT_TRUE(is_wrapped(indices.get(1).value()));
}

TEST_F(Wrapper, ViewsAliasAsAutogradExpects) {
  x.requires_grad_();
  const at::Tensor base = x.clone();
  const at::Tensor row = base[1];
  EXPECT_TRUE(row.is_view() && row.is_alias_of(base));
  row.mul_(3);
  const at::Tensor gradient = torch::autograd::grad({base.sum()}, {x})[0];
  EXPECT_TRUE(at::equal(unwrap(gradient), at::tensor({1.F, 3.F}).view({2, 1}).expand({2, 3})));
  EXPECT_THAT(broken(), IsEmpty());
}

TEST_F(Wrapper, FollowsInPlaceViewsWithoutDisturbingItsShallowCopies) {
  const at::Tensor copy = x.variable_data();
  x.t_().unsqueeze_(0);
  EXPECT_THAT(x.sizes(), ElementsAre(1, 3, 2));
  EXPECT_TRUE(at::equal(unwrap(copy + 0), matrix()));
  EXPECT_THAT(broken(), IsEmpty());
}

TEST_F(Wrapper, TakesNewValuesFromSetData) {
  x.set_data(wrap(at::ones({4})));
  EXPECT_TRUE(at::equal(unwrap(x * 2), at::full({4}, 2.0)));
  EXPECT_THAT(broken(), IsEmpty());
}

TEST_F(Wrapper, MirrorsTheConjAndNegBits) {
  const at::Tensor z = at::randn({3}, at::kComplexFloat);
  const at::Tensor conjugate = wrap(z).conj();
  EXPECT_TRUE(conjugate.is_conj() && at::imag(conjugate).is_neg());
  EXPECT_TRUE(at::equal(unwrap(at::imag(conjugate) * 1), -at::imag(z)));
  EXPECT_THAT(broken(), IsEmpty());
  conjugate._set_conj(false);
  unwrap(conjugate);
  EXPECT_THAT(broken(), ElementsAre(Rule::CompositeMetadata));
}

TEST_F(Wrapper, MirrorsTheZeroTensorKeyAndTheWrappedNumberFlag) {
  const at::Tensor zeros = wrap(at::_efficientzerotensor({2, 3}));
  EXPECT_TRUE(zeros._is_zerotensor());
  EXPECT_TRUE(at::equal(unwrap(zeros + x), matrix()));
  EXPECT_EQ((at::ones({}, at::kHalf) * wrap(at::native::wrapped_scalar_tensor(2.0))).scalar_type(),
            at::kHalf);
}

TEST_F(Wrapper, MirrorsTheStorageSizeAfterAnOutResize) {
  at::Tensor out = wrap(at::empty({0}));
  watch.allow_resize(out);
  at::add_out(out, x, x);
  EXPECT_EQ(out.storage().nbytes(), 6 * sizeof(float));
  EXPECT_TRUE(at::equal(unwrap(out.as_strided({2}, {5})), at::tensor({0.F, 10.F})));
  EXPECT_THAT(broken(), IsEmpty());
}

TEST_F(Wrapper, MirrorsTheInferenceStateOfAView) {
  at::Tensor made_inside;
  {
    const c10::InferenceMode inference;
    EXPECT_FALSE(x.view({6}).is_inference());
    made_inside = x + 1;
  }
  EXPECT_TRUE(made_inside.view({6}).is_inference());
}

TEST_F(Wrapper, KeepsAliasedInputsAliased) {
  const at::Tensor base = matrix();
  EXPECT_TRUE(wrap(base[0]).is_alias_of(wrap(base[1])));
  EXPECT_FALSE(wrap(base).is_alias_of(x));
}

TEST_F(Wrapper, AliasAndOverlapQuestionsAreNotDataAccess) {
  at::assert_no_overlap(x, x + 1);
  EXPECT_EQ(at::get_overlap_status(x[0], x[1]), at::MemOverlapStatus::No);
  EXPECT_FALSE(x.is_alias_of(matrix()));
  EXPECT_THAT(broken(), IsEmpty());
}

TEST_F(Wrapper, RawAccessIsLoggedAndThenSeesTheRealValuesEvenInsideNoexcept) {
  [&]() noexcept { x.mutable_data_ptr<float>()[0] = x.const_data_ptr<float>()[5]; }();
  EXPECT_EQ(unwrap(x + 0)[0][0].item<float>(), 5);
  EXPECT_THAT(broken(), ElementsAre(Rule::CompositeData));
}

TEST_F(Wrapper, CompositesAreDecomposedInInferenceModeAndBelowAutograd) {
  const at::Tensor start = wrap(at::zeros({}, at::kLong));
  {
    const c10::InferenceMode inference;
    at::narrow(matrix(), 0, wrap(at::zeros({}, at::kLong)), 1);
  }
  const at::AutoDispatchBelowADInplaceOrView below;
  at::narrow(matrix(), 0, start, 1);
  EXPECT_THAT(broken(), ElementsAre(Rule::CompositeItem, Rule::CompositeItem));
}

TEST_F(Wrapper, TheModeWrapsFactoryResultsButScratchMemoryIsFreeToUse) {
  const WrapperMode mode;
  const at::Tensor scratch = at::tensor({1.F, 2.F, 3.F});
  EXPECT_TRUE(is_wrapped(scratch));
  scratch.data_ptr<float>()[0] = scratch.sum().item<float>();
  EXPECT_EQ(scratch.const_data_ptr<float>()[0], 6);
  EXPECT_THAT(broken(), IsEmpty());
  scratch.add_(x[1]);
  EXPECT_EQ(scratch.const_data_ptr<float>()[0], 9);
  EXPECT_THAT(broken(), ElementsAre(Rule::CompositeData));
}

TEST_F(Wrapper, SparseAndQuantizedResultsEscapeAndThatIsNoted) {
  EXPECT_FALSE(is_wrapped(x.to_sparse()));
  EXPECT_EQ(watch.escaped(), "sparse");
  EXPECT_FALSE(is_wrapped(at::quantize_per_tensor(x, 1.0, 0, at::kQInt8)));
  EXPECT_EQ(watch.escaped(), "quantized");
}

TEST_F(Wrapper, OperatorsDefinedAndRedefinedLaterAreIntercepted) {
  for (const char* schema : {"twice(Tensor x) -> Tensor", "twice(Tensor(a!) x) -> Tensor(a!)"}) {
    torch::Library library(torch::Library::FRAGMENT, "late", std::nullopt, __FILE__, __LINE__);
    library.def(schema);
    library.impl("twice", c10::kCPU,
                 [](const at::Tensor& tensor) { return is_wrapped(tensor) ? tensor : tensor * 2; });
    install_interceptor();
    torch::jit::Stack stack{x};
    c10::Dispatcher::singleton().findSchemaOrThrow("late::twice", "").callBoxed(stack);
    EXPECT_TRUE(at::equal(unwrap(stack[0].toTensor()), matrix() * 2));
  }
}

TEST(LeakedWrapper, ActsAsAPlainTensorOnceTheWatchIsOver) {
  install_interceptor();
  const at::Tensor result = wrap(at::ones({2})) + 1;
  EXPECT_FALSE(is_wrapped(result));
  EXPECT_TRUE(at::equal(result, at::full({2}, 2.0)));
}

}  // namespace
}  // namespace opvet
