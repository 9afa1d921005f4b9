#include <ATen/ScalarOps.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "model/error.h"
#include "op_registry/binding.h"
#include "op_registry/tensors/convert.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

// In the order of the model's enums.
constexpr auto kLayouts =
    std::to_array<c10::Layout>({c10::kStrided, c10::kSparse, c10::kSparseCsr, c10::kSparseCsc,
                                c10::kSparseBsr, c10::kSparseBsc, c10::kMkldnn, c10::kJagged});
constexpr auto kMemoryFormats =
    std::to_array<c10::MemoryFormat>({c10::MemoryFormat::Contiguous, c10::MemoryFormat::Preserve,
                                      c10::MemoryFormat::ChannelsLast, c10::MemoryFormat::ChannelsLast3d});

template <class Enum, class Table>
Enum index_in(const Table& table, typename Table::value_type value) {
  const auto* const found = std::ranges::find(table, value);
  if (found == table.end())
    throw InputError(fmt::format("a call cannot describe the enum value {}", static_cast<int>(value)));
  return static_cast<Enum>(found - table.begin());
}

c10::TypePtr element_type(const Type& type, const List& list) {
  TypeKind kind = type.kind;
  const auto all = [&]<class T>(T /*type*/) { return std::ranges::all_of(list, &Value::is<T>); };
  if (kind == TypeKind::Any && all(std::int64_t{})) kind = TypeKind::Int;
  if (kind == TypeKind::Any && all(TensorValue{})) kind = TypeKind::Tensor;
  if (kind == TypeKind::Any && all(double{})) kind = TypeKind::Float;
  if (kind == TypeKind::Any && all(bool{})) kind = TypeKind::Bool;
  switch (kind) {
    case TypeKind::Tensor: return c10::TensorType::get();
    case TypeKind::Int:
    case TypeKind::Dtype:
    case TypeKind::Layout:
    case TypeKind::MemoryFormat: return c10::IntType::get();
    case TypeKind::Float: return c10::FloatType::get();
    case TypeKind::Complex: return c10::ComplexType::get();
    case TypeKind::Bool: return c10::BoolType::get();
    case TypeKind::Scalar: return c10::NumberType::get();
    case TypeKind::String: return c10::StringType::get();
    case TypeKind::Device: return c10::DeviceObjType::get();
    default: return c10::AnyType::get();
  }
}

struct ToIValue {
  const Type& type;

  c10::IValue operator()(None /*none*/) const { return {}; }
  c10::IValue operator()(const TensorValue& /*tensor*/) const { return at::Tensor(); }
  c10::IValue operator()(const std::string& text) const { return text; }
  c10::IValue operator()(Dtype dtype) const { return to_torch(dtype); }
  c10::IValue operator()(Layout layout) const { return to_torch(layout); }
  c10::IValue operator()(MemoryFormat format) const {
    return kMemoryFormats.at(static_cast<std::size_t>(format));
  }
  c10::IValue operator()(const Device& device) const {
    try {
      return c10::Device(device.name);
    } catch (const c10::Error&) {
      throw InputError(fmt::format("unknown device '{}'", device.name));
    }
  }
  c10::IValue operator()(const List& list) const {
    const c10::TypePtr element = element_type(type, list);
    c10::impl::GenericList items(type.optional_elements ? c10::OptionalType::create(element) : element);
    items.reserve(list.size());
    for (const Value& item : list) items.push_back(std::visit(*this, item));
    return items;
  }
  c10::IValue operator()(std::complex<double> number) const { return (*this)(c10::complex<double>(number)); }
  c10::IValue operator()(auto number) const {
    if (type.kind != TypeKind::Tensor) return number;
    return at::native::wrapped_scalar_tensor(number);
  }
};

Value from_int(std::int64_t value, TypeKind kind) {
  if (kind == TypeKind::Layout) return from_torch(static_cast<c10::Layout>(value));
  if (kind == TypeKind::MemoryFormat)
    return index_in<MemoryFormat>(kMemoryFormats, static_cast<c10::MemoryFormat>(value));
  if (kind == TypeKind::Float) return static_cast<double>(value);
  if (kind != TypeKind::Dtype) return value;
  const auto dtype = from_torch(static_cast<c10::ScalarType>(value));
  if (!dtype)
    throw InputError("a call cannot describe the dtype " + dtype_name(static_cast<c10::ScalarType>(value)));
  return *dtype;
}

}  // namespace

c10::Layout to_torch(Layout layout) { return kLayouts.at(static_cast<std::size_t>(layout)); }
Layout from_torch(c10::Layout layout) { return index_in<Layout>(kLayouts, layout); }

c10::IValue to_ivalue(const Value& value, const Type& type) {
  static const Type kAny{.kind = TypeKind::Any};
  return std::visit(ToIValue{type.is_loose ? kAny : type}, value);
}

Value from_ivalue(const c10::IValue& value, const Type& type, bool with_data) {
  if (value.isNone()) return None{};
  if (value.isTensor()) {
    const at::Tensor& tensor = value.toTensor();
    if (!tensor.defined()) return None{};
    if (tensor.unsafeGetTensorImpl()->is_wrapped_number())
      return from_ivalue(tensor.item(), {TypeKind::Scalar});
    return from_tensor(tensor, with_data);
  }
  if (value.isBool()) return value.toBool();
  if (value.isInt()) return from_int(value.toInt(), type.kind);
  if (value.isDouble()) return value.toDouble();
  if (value.isComplexDouble()) return static_cast<std::complex<double>>(value.toComplexDouble());
  if (value.isString()) return value.toStringRef();
  if (value.isDevice()) return Device{value.toDevice().str()};
  if (!value.isList() && !value.isTuple())
    throw InputError("a call cannot describe a value of type " + value.tagKind());
  List list;
  for (const c10::IValue& item :
       value.isList() ? value.toListRef() : value.toTupleRef().elements().asArrayRef()) {
    list.push_back(from_ivalue(item, type, with_data));
  }
  return list;
}

Call call_from_stack(const OperatorInfo& info, c10::ArrayRef<c10::IValue> arguments) {
  std::vector<Value> values;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    values.push_back(from_ivalue(arguments[i], info.arguments.at(i).type));
  std::map<const c10::StorageImpl*, std::vector<TensorValue*>> sharers;
  std::vector<const c10::StorageImpl*> in_order;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    for_each_tensor_in(arguments[i], [&](const at::Tensor& tensor, int element) {
      Value& value =
          element < 0 ? values[i] : std::get<List>(values[i]).at(static_cast<std::size_t>(element));
      if (!value.is<TensorValue>() || !tensor.has_storage() || tensor.is_quantized()) return;
      auto& group = sharers[tensor.storage().unsafeGetStorageImpl()];
      if (group.empty()) in_order.push_back(tensor.storage().unsafeGetStorageImpl());
      group.push_back(value.get_if<TensorValue>());
    });
  }
  int shared = 0;
  for (const c10::StorageImpl* storage : in_order) {
    if (sharers[storage].size() < 2) continue;
    for (TensorValue* tensor : sharers[storage]) tensor->storage = fmt::format("s{}", shared);
    ++shared;
  }
  return make_call(info, std::move(values), Origin::Given);
}

}  // namespace opvet
