#include "op_registry/tensors/arguments.h"

#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "op_registry/binding.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

TEST(Convert, ATensorKeepsItsValuesLayoutAndBits) {
  const at::Tensor base = at::randn({4, 6}, at::kComplexDouble);
  for (const at::Tensor& tensor :
       {base, base.t(), base.slice(1, 1, 6, 2), base[0].expand({3, 6}), base.conj(), at::imag(base.conj()),
        base[1][1], base.slice(0, 0, 0), at::real(base).to(at::kBFloat16), at::real(base).gt(0),
        at::arange(-3, 3, at::kChar)}) {
    const at::Tensor copy = to_tensor(from_tensor(tensor));
    EXPECT_TRUE(at::equal(copy, tensor));
    EXPECT_EQ(copy.strides(), tensor.strides());
    EXPECT_EQ(copy.storage_offset(), tensor.storage_offset());
    EXPECT_EQ(copy.key_set(), tensor.key_set());
  }
}

TEST(Convert, DataIsInLogicalOrderWhateverTheStrides) {
  const at::Tensor tensor = to_tensor(
      {.shape = {2, 2}, .data = std::vector<double>{1, 2, 3, 4}, .strides = Shape{1, 2}, .neg = true});
  EXPECT_TRUE(at::equal(tensor, at::tensor({1.F, 2.F, 3.F, 4.F}).view({2, 2})));
}

TEST(Arguments, FreshTensorsAliasEachOtherButNotEarlierOnes) {
  const OperatorInfo& info = get_operator("aten::add.Tensor");
  const at::Tensor base = at::arange(4.0);
  const std::vector<c10::IValue> given = {base.slice(0, 0, 3), base.slice(0, 1, 4), 1};
  const Arguments arguments(info, bind_call(info, call_from_stack(info, given)));
  const Tensors first = arguments.fresh();
  first[0].fill_(9);
  EXPECT_TRUE(at::equal(first[1], at::tensor({9.F, 9.F, 3.F})));
  EXPECT_TRUE(at::equal(arguments.fresh()[1], base.slice(0, 1, 4)));
}

TEST(Arguments, ANumberForATensorIsAWrappedNumberWithoutASlot) {
  const Arguments arguments(get_operator("aten::add.Tensor"),
                            {from_tensor(at::ones({2})), 2.5, std::int64_t{1}});
  EXPECT_EQ(arguments.slots().size(), 1);
  EXPECT_TRUE(arguments.stack(arguments.fresh())[1].toTensor().unsafeGetTensorImpl()->is_wrapped_number());
}

}  // namespace
}  // namespace opvet
