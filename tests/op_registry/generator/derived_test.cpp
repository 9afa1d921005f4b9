#include <gmock/gmock.h>

#include "op_registry/draw.h"
#include "op_registry/generator/derivation.h"
#include "op_registry/generator/generator.h"
#include "tests/op_registry/generator/executors.h"

namespace opvet {
namespace {

std::string base_of(const std::string& op) {
  const std::optional<Derivation> derivation = derivation_of(get_operator(op));
  return derivation ? derivation->base->name : "none";
}

Values first_sample(const std::string& op) {
  DirectExecutor executor;
  const SpecSet specs;
  return bind_call(get_operator(op), make_generator(get_operator(op), specs, executor, 0)->samples(0).at(0));
}

TEST(Derivation, EachFormFindsItsBase) {
  EXPECT_EQ(base_of("aten::add.out"), "aten::add.Tensor");
  EXPECT_EQ(base_of("aten::add_.Scalar"), "aten::add.Scalar");
  EXPECT_EQ(base_of("aten::__iand__.Tensor"), "aten::__and__.Tensor");
  EXPECT_EQ(base_of("aten::_foreach_add.ScalarList"), "aten::add.Scalar");
  EXPECT_EQ(base_of("aten::_foreach_log_"), "aten::_foreach_log");
  EXPECT_EQ(base_of("aten::narrow_copy"), "aten::narrow");
  EXPECT_EQ(base_of("aten::nll_loss_backward"), "aten::nll_loss_forward");
  EXPECT_EQ(base_of("aten::index_copy"), "none");
  EXPECT_EQ(base_of("aten::add.Tensor"), "none");
}

TEST(Derivation, TheSourceOfCallsIsKnownWithoutRunningAnything) {
  const SpecSet specs;
  EXPECT_EQ(source_of_calls(get_operator("aten::sin"), specs), "guessed");
  EXPECT_EQ(source_of_calls(get_operator("aten::sin.out"), specs), "derived");
  EXPECT_EQ(source_of_calls(get_operator("aten::from_file"), specs), "none");
  EXPECT_EQ(source_of_calls(get_operator("aten::from_file.out"), specs), "none");
}

TEST(Derived, AnOutHasItsOutputsShapeAndDtype) {
  const Values call = first_sample("aten::max.dim_max");
  EXPECT_EQ(describe(call[0]), "float32[2,3]");
  EXPECT_EQ(describe(call[3]), "float32[3]");
  EXPECT_EQ(describe(call[4]), "int64[3]");
}

TEST(Derived, ABackwardOperatorGetsTheForwardResult) {
  const Values call = first_sample("aten::sigmoid_backward");
  EXPECT_EQ(tensor_in(call[0]).shape, tensor_in(call[1]).shape);
  EXPECT_THAT(std::get<1>(*tensor_in(call[1]).data),
              testing::Each(testing::AllOf(testing::Gt(0), testing::Lt(1))));
}

TEST(Derived, AForeachListHoldsTensorsOfUnequalShapes) {
  const List list = std::get<List>(first_sample("aten::_foreach_log")[0]);
  ASSERT_EQ(list.size(), 2);
  EXPECT_NE(tensor_in(list[0]).shape, tensor_in(list[1]).shape);
}

TEST(Derived, WideCallsOfAFormAreAccepted) {
  DirectExecutor executor;
  const SpecSet specs;
  const auto generator = make_generator(get_operator("aten::cumsum.out"), specs, executor, 0);
  SeededChooser chooser(0);
  int accepted = 0;
  for (int i = 0; i < 100; ++i) {
    const std::optional<Call> call = generator->draw(chooser, Reach::Wide);
    accepted += call && executor.accepts(*call) ? 1 : 0;
  }
  EXPECT_GT(accepted, 80);
}

}  // namespace
}  // namespace opvet
