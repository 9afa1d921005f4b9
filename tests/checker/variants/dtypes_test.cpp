#include "checker/variants/dtypes.h"

#include <set>

#include "checker/variants/retype.h"
#include "checker/variants/sweep.h"
#include "op_registry/tensors/convert.h"
#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

OperatorResult table_of(std::string_view op, const std::vector<c10::IValue>& arguments) {
  return check_op(op, arguments, only({"dtype/promotion"}));
}

TEST(Variants, CoverEveryKindOfChange) {
  const OperatorResult add = table_of("aten::add.Tensor", {vector3(), vector3()});
  EXPECT_THAT(row_of(add, {"self=int8", "other=int8"}).real, ElementsAre("int8"));
  EXPECT_THAT(row_of(add, {"self=float32", "other=float64"}).real, ElementsAre("float64"));
  EXPECT_THAT(row_of(add, {"self=float32", "other=float64[]"}).real, ElementsAre("float32"));
  EXPECT_THAT(row_of(add, {"self=int32", "other=float64[]"}).real, ElementsAre("float64"));

  const OperatorResult mul = table_of("aten::mul.Scalar", {vector3(), 2});
  EXPECT_THAT(row_of(mul, {"self=float32", "other=complex"}).real, ElementsAre("complex64"));
  EXPECT_THAT(row_of(mul, {"self=int32", "other=float", "default=float64"}).real, ElementsAre("float64"));

  const OperatorResult sum = table_of("aten::sum", {vector3()});
  EXPECT_THAT(row_of(sum, {"self=float32", "dtype=int32"}).real, ElementsAre("int32"));
}

TEST(Variants, ThatAreRejectedGoIntoTheTableAndAreNoFault) {
  const OperatorResult result = check_op("aten::_softmax", {vector3(), 0, false}, only({"dtype", "meta"}));
  EXPECT_EQ(row_of(result, {"self=int64"}).forward, Support::No);
  EXPECT_EQ(row_of(result, {"self=bfloat16"}).backward, Support::Yes);
  EXPECT_THAT(result.findings, IsEmpty());
}

TEST(Variants, IncludeRareDtypesOnlyWhereTheFirstOfTheirFamilyIsAccepted) {
  EXPECT_EQ(row_of(table_of("aten::clone", {vector3()}), {"self=float8_e5m2"}).forward, Support::Yes);
  EXPECT_THROW(row_of(table_of("aten::sin", {vector3()}), {"self=float8_e5m2"}), std::out_of_range);
}

TEST(Variants, LeaveIndicesValid) {
  for (const c10::ScalarType dtype : {at::kFloat, at::kLong}) {
    const OperatorResult result = table_of("aten::index_select", {vector3(dtype), 0, at::tensor({2L, 0L})});
    EXPECT_EQ(row_of(result, {"self=float16", "index=int64"}).forward, Support::Yes);
  }
}

TEST(Variants, TreatIntegersBesideFloatsAsDataIfTheOperatorDoes) {
  const OperatorResult mul = table_of("aten::mul.Tensor", {vector3(at::kInt), vector3()});
  EXPECT_EQ(row_of(mul, {"self=float16", "other=float16"}).forward, Support::Yes);
  const OperatorResult loss = table_of("aten::nll_loss", {matrix2x3(), at::tensor({2L, 0L})});
  EXPECT_EQ(row_of(loss, {"self=float64", "target=int64"}).forward, Support::Yes);
}

TEST(Variants, KeepDivisorsNonZero) {
  TensorValue tensor = from_tensor(at::tensor({0.25, -0.25, 0.0}));
  retype(tensor, Dtype::UInt8);
  EXPECT_EQ(tensor.data, Elements(std::vector<std::int64_t>{1, 1, 0}));
}

TEST(Variants, AreOffWhenTheSettingsSaySo) {
  EXPECT_EQ(check_op("aten::sin", {vector3()}, as_written({"dtype", "meta"})).dtypes.rows.size(), 1);
}

TEST(Variants, OfLaterGeneratedCallsTakeTurnsAndTogetherMissNoKind) {
  const Subject subject = op("aten::add.Tensor");
  const Call call = call_of(subject, {vector3(), vector3()}, Origin::Guessed);
  const Settings settings;
  Monitor monitor;
  const auto changes_at = [&](std::int64_t position) {
    const Trial trial(subject, call, settings, monitor, position);
    std::vector<Change> changes;
    for (const Case* one : sweep_of(trial).cases()) changes.push_back(one->change);
    return changes;
  };
  const std::vector<Change> first = changes_at(0);
  std::set<Change> later;
  for (std::int64_t position = 100; position < 106; ++position) {
    const std::vector<Change> changes = changes_at(position);
    EXPECT_LT(changes.size(), first.size() / 3);
    later.insert(changes.begin(), changes.end());
  }
  EXPECT_EQ(later, std::set(first.begin(), first.end()));
}

TEST(Variants, KeepTheOriginAndRecordWhatChanged) {
  const Subject subject = op("aten::mul.Tensor");
  const Settings settings;
  Monitor monitor;
  const Trial trial(subject, call_of(subject, {vector3(), vector3()}), settings, monitor);
  std::map<std::vector<std::string>, Invented> invented;
  for (const Case* one : sweep_of(trial).cases()) {
    const Call& call = one->trial->call();
    EXPECT_EQ(call.origin, Origin::Given);
    EXPECT_EQ(has_any(call.invented, Invented::ZeroDim), one->change == Change::ZeroDim);
    invented[one->inputs] = call.invented;
  }
  const auto of = [&](const std::string& self, const std::string& other) {
    return names_of(invented.at({"self=" + self, "other=" + other}));
  };
  EXPECT_THAT(of("float32", "float32"), IsEmpty());
  EXPECT_THAT(of("float16", "float16"), ElementsAre("dtype"));
  EXPECT_THAT(of("float32", "float64"), ElementsAre("dtype", "mixed-dtypes"));
  EXPECT_THAT(of("int64", "int64"), ElementsAre("dtype-kind"));
  EXPECT_THAT(of("uint8", "uint8"), ElementsAre("dtype-kind", "rare-dtype"));
}

}  // namespace
}  // namespace opvet::testing
