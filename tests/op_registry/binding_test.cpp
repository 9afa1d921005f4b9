#include "op_registry/binding.h"

#include <gmock/gmock.h>

#include <limits>

#include "model/calls_file.h"
#include "model/error.h"
#include "model/pattern.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const TensorValue kTensor{Dtype::Float32, {2}};

std::vector<Value> bound(const std::string& op, const std::string& rest) {
  const std::string line =
      R"({"op":")" + op + R"(","args":[{"tensor":{"dtype":"float32","shape":[2]}})" + rest + "}";
  return bind_call(get_operator(op), parse_calls(line, "f").at(0).call);
}

auto fails_with(const std::string& text) { return ThrowsMessage<InputError>(HasSubstr(text)); }

TEST(Binding, FillsDefaultsAndLetsANumberStandForATensor) {
  EXPECT_THAT(bound("aten::add.Tensor", ",2.5]"), ElementsAre(kTensor, 2.5, std::int64_t{1}));
  EXPECT_THAT(bound("aten::add.Tensor", R"(],"kwargs":{"other":"inf","alpha":2})"),
              ElementsAre(kTensor, std::numeric_limits<double>::infinity(), std::int64_t{2}));
}

TEST(Binding, RepeatsOneIntForAListOfFixedLength) {
  EXPECT_EQ(bound("aten::max_pool2d", ",3]").at(1), Value(List(2, std::int64_t{3})));
}

TEST(Binding, SaysWhatIsWrong) {
  EXPECT_THAT([] { bound("aten::add.Tensor", "]"); }, fails_with("needs the argument 'other'"));
  EXPECT_THAT([] { bound("aten::add.Tensor", ",1,1]"); }, fails_with("at most 2 positional"));
  EXPECT_THAT([] { bound("aten::add.Tensor", R"(,1],"kwargs":{"alhpa":1})"); },
              fails_with("did you mean 'alpha'?"));
  EXPECT_THAT([] { bound("aten::add.Tensor", R"(,1],"kwargs":{"other":1})"); }, fails_with("given twice"));
  EXPECT_THAT([] { bound("aten::unsqueeze", ",0.5]"); },
              fails_with("'dim' of aten::unsqueeze has type int, but 0.5 was given"));
}

TEST(Binding, MakeCallLeavesOutDefaultsAndBindsBack) {
  const OperatorInfo& info = get_operator("aten::sum.dim_IntList");
  const std::vector<Value> values = {kTensor, None{}, false, Dtype::Float64};
  const Call call = make_call(info, values, Origin::Given);
  EXPECT_EQ(describe_call(info, call), "aten::sum.dim_IntList(self: float32[2], dim=None, dtype=float64)");
  EXPECT_EQ(bind_call(info, call), values);
}

TEST(Registry, ReadsWritesAndKernelsFromTheDispatcher) {
  EXPECT_TRUE(get_operator("aten::add.out").arguments.back().is_out());
  EXPECT_TRUE(get_operator("aten::_foreach_add_.List").arguments.front().written);
  EXPECT_TRUE(get_operator("aten::matmul").is_composite());
  EXPECT_FALSE(get_operator("aten::mm").is_composite());
  EXPECT_THAT(overloads_of("aten::narrow"), ElementsAre("aten::narrow", "aten::narrow.Tensor"));
}

TEST(Registry, SuggestsANameForAnUnknownOperator) {
  EXPECT_THAT([] { get_operator("aten::matmull"); }, fails_with("did you mean 'aten::matmul'?"));
  EXPECT_THAT([] { get_operator("aten::add.tensor"); }, fails_with("did you mean 'aten::add.Tensor'?"));
}

TEST(Pattern, ANameIsAllItsOverloadsAndDefaultIsTheUnnamedOne) {
  EXPECT_TRUE(matches("aten::narrow", "aten::narrow.Tensor"));
  EXPECT_TRUE(matches("aten::narrow.default", "aten::narrow"));
  EXPECT_TRUE(matches("torch.ops.aten.narrow.Tensor", "aten::narrow.Tensor"));
  EXPECT_TRUE(matches("aten::[m-o]arro?.*", "aten::narrow.Tensor"));
  EXPECT_TRUE(matches("*.out", "aten::add.out"));
  EXPECT_FALSE(matches("aten::narrow.default", "aten::narrow.Tensor"));
  EXPECT_FALSE(matches("aten::narrow", "aten::narrow_copy"));
}

}  // namespace
}  // namespace opvet
