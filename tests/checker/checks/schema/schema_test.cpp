#include <torch/library.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

TORCH_LIBRARY(schema_test, m) {
  const auto cpu = [&m](const char* schema, auto kernel) {
    m.def(schema, torch::dispatch(c10::DispatchKey::CPU, kernel));
  };
  cpu("one_ulp(Tensor x) -> Tensor",
      [](const Tensor& x) { return x.nextafter_(at::full({}, 9.0F)).clone(); });
  cpu("negate_zeros(Tensor x) -> Tensor", [](const Tensor& x) { return x.neg_().clone(); });
  cpu("reshapes(Tensor x) -> Tensor", [](const Tensor& x) { return x.unsqueeze_(0).clone(); });
  cpu("scales_list(Tensor[] xs) -> Tensor", [](at::TensorList xs) { return xs[0].mul_(2) + xs[1].mul_(2); });
  cpu("returns_input(Tensor x) -> Tensor", [](const Tensor& x) { return x.view(-1); });
  cpu("borrows(Tensor x) -> Tensor",
      [](const Tensor& x) { return at::from_blob(x.data_ptr(), x.sizes(), x.options()); });
  cpu("twins(Tensor x) -> (Tensor, Tensor)", [](const Tensor& x) {
    const Tensor y = x.sin();
    return std::tuple(y, y.view(-1));
  });
  cpu("maybe_view(Tensor(a) x) -> Tensor(a)", [](const Tensor& x) { return x.clone(); });
  cpu("wrong_view(Tensor(a) x, Tensor y) -> Tensor(a)",
      [](const Tensor&, const Tensor& y) { return y.view(-1); });
  cpu("lost_write_(Tensor(a!) x) -> Tensor(a!)", [](const Tensor& x) { return x + 1; });
  const auto negates = +[](const Tensor& x) { return x.neg_(); };
  cpu("untagged(Tensor x) -> Tensor", negates);
  m.def("tagged(Tensor x) -> Tensor", torch::dispatch(c10::DispatchKey::CPU, negates),
        {at::Tag::maybe_aliasing_or_mutating});
  m.def("composite_view(Tensor x) -> Tensor", [](const Tensor& x) { return x.view(-1); });
}

std::vector<std::string> faults(const std::string& name, const Stack& arguments = {sample({2, 3})}) {
  return found(vet(op("schema_test::" + name), arguments, "schema"));
}

TEST(Schema, MutationIsComparedBitForBit) {
  EXPECT_THAT(faults("one_ulp"), ElementsAre("error schema/mutation x"));
  EXPECT_THAT(faults("negate_zeros", {at::zeros({2})}), ElementsAre("error schema/mutation x"));
  EXPECT_EQ(answer(vet(op("aten::sin"), {at::tensor({NAN, 1.0F})}, "schema"), "schema"), "pass");
}

TEST(Schema, AChangeOfShapeIsAMutation) {
  EXPECT_THAT(faults("reshapes"), ElementsAre("error schema/mutation x"));
}

TEST(Schema, TheElementsOfAListMakeOneFinding) {
  EXPECT_THAT(faults("scales_list", {Tensors{sample({2}), sample({2})}}),
              ElementsAre("error schema/mutation xs"));
}

TEST(Schema, AnInputMayChangeThroughAWrittenArgumentThatSharesItsMemory) {
  const Tensor x = sample({3});
  EXPECT_EQ(answer(vet(op("aten::add_.Tensor"), {x, x, 1}, "schema"), "schema"), "pass");
}

TEST(Schema, AnUndeclaredAliasIsAnError) {
  EXPECT_THAT(faults("returns_input"), ElementsAre("error schema/alias output 0"));
  EXPECT_THAT(faults("borrows"), ElementsAre("error schema/alias output 0"));
  EXPECT_THAT(faults("twins"), ElementsAre("error schema/alias output 1"));
  EXPECT_THAT(faults("wrong_view", {sample({2}), sample({2})}), ElementsAre("error schema/alias output 0"));
}

TEST(Schema, InACompositeItIsANote) {
  EXPECT_THAT(faults("composite_view"), ElementsAre("note schema/alias output 0"));
}

TEST(Schema, ATagMayDeclareAnyAliasOrWrite) {
  EXPECT_THAT(faults("untagged"), ElementsAre("error schema/mutation x", "error schema/alias output 0"));
  EXPECT_THAT(faults("tagged"), IsEmpty());
}

TEST(Schema, ADeclaredViewMayBeACopyButADeclaredWriteMustBeThere) {
  EXPECT_THAT(faults("maybe_view"), IsEmpty());
  EXPECT_THAT(faults("lost_write_"), ElementsAre("error schema/mutation x", "warning schema/unused-write x"));
}

TEST(Schema, ALazyCopyIsNoAlias) {
  EXPECT_EQ(answer(vet(op("aten::_lazy_clone"), {sample({3})}, "schema"), "schema"), "pass");
}

TEST(Schema, DeclaredViewsAndWritesPass) {
  EXPECT_EQ(answer(vet(op("aten::t"), {sample({2, 3})}, "schema"), "schema"), "pass");
  EXPECT_EQ(answer(vet(op("aten::unbind.int"), {sample({2, 3}), 0}, "schema"), "schema"), "pass");
  EXPECT_EQ(answer(vet(op("aten::sin.out"), {sample({2}), at::empty({0})}, "schema"), "schema"), "pass");
}

}  // namespace
}  // namespace opvet::testing
