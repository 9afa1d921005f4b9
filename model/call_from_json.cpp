#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/call_json.h"
#include "model/error.h"
#include "model/json_fields.h"
#include "model/limits.h"
#include "model/text.h"

namespace opvet {
namespace {

using Keys = std::initializer_list<std::string_view>;
const Keys kCallKeys = {"op", "args", "kwargs", "context", "origin", "invented", "note"};
const Keys kContextKeys = {"seed", "default_dtype", "autocast"};
const Keys kTensorKeys = {"dtype",         "shape", "data", "strides", "offset",
                          "requires_grad", "conj",  "neg",  "storage", "layout"};

template <class T>
T known(std::optional<T> parsed, std::string_view what, const Json& json) {
  if (!parsed) throw InputError(fmt::format("unknown {} {}", what, quote(json)));
  return *parsed;
}

Dtype read_dtype(const Json& json, std::string_view key) {
  const std::string& text = as_string(json, key);
  if (const auto dtype = parse_dtype(text)) return *dtype;
  std::vector<std::string> names;
  for (const Dtype dtype : all_dtypes()) names.emplace_back(name_of(dtype));
  throw InputError(
      fmt::format("unknown dtype {}{}", quote(json), did_you_mean(without_torch_prefix(text), names)));
}

Layout read_layout(const Json& json) {
  return known(parse_layout(as_string(json, "layout")), "layout", json);
}

double read_float(const Json& json) {
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) {
    if (const auto value = parse_non_finite(json.get_ref<const std::string&>())) return *value;
  }
  throw InputError(fmt::format("expected a number, not {}", quote(json)));
}

std::complex<double> read_complex(const Json& json) {
  if (!json.is_array()) return read_float(json);
  if (json.size() != 2) throw InputError(fmt::format("a complex number is [re, im], not {}", quote(json)));
  return {read_float(json[0]), read_float(json[1])};
}

std::int64_t read_integer_element(const Json& json, Dtype dtype) {
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (dtype == Dtype::UInt64 && json.is_number_unsigned())
    return static_cast<std::int64_t>(json.get<std::uint64_t>());
  const std::int64_t value = as_integer(json, "data");
  const auto [low, high] = integer_range(dtype);
  if (value < low || value > high)
    throw InputError(fmt::format("{} in 'data' does not fit {}", value, name_of(dtype)));
  return value;
}

Elements read_elements(const Json& json, const TensorValue& tensor) {
  if (!json.is_array()) throw InputError(fmt::format("'data' must be a flat list, not {}", quote(json)));
  if (std::cmp_not_equal(json.size(), element_count(tensor.shape))) {
    throw InputError(fmt::format("'data' has {} values, but shape [{}] needs {} in one flat list",
                                 json.size(), fmt::join(tensor.shape, ","), element_count(tensor.shape)));
  }
  if (holds_integers(tensor.dtype)) {
    std::vector<std::int64_t> values;
    values.reserve(json.size());
    for (const Json& element : json) values.push_back(read_integer_element(element, tensor.dtype));
    return values;
  }
  std::vector<double> values;
  values.reserve(json.size());
  for (const Json& element : json) {
    if (kind_of(tensor.dtype) == DtypeKind::Complex) {
      const std::complex<double> value = read_complex(element);
      values.insert(values.end(), {value.real(), value.imag()});
    } else {
      values.push_back(read_float(element));
    }
  }
  return values;
}

std::int64_t read_extent(const Json& json, std::string_view key) {
  const std::int64_t value = as_integer(json, key);
  if (value < 0) throw InputError(fmt::format("'{}' cannot be negative, but has {}", key, value));
  if (value > kMaxElements)
    throw InputError(fmt::format("{} in '{}' is over the limit of {}", value, key, kMaxElements));
  return value;
}

Shape read_extents(const Json& json, std::string_view key) {
  if (!json.is_array())
    throw InputError(fmt::format("'{}' must be a list of integers, not {}", key, quote(json)));
  if (json.size() > kMaxRank) {
    throw InputError(fmt::format("'{}' has {} dimensions, over the limit of {}", key, json.size(), kMaxRank));
  }
  Shape extents;
  for (const Json& element : json) extents.push_back(read_extent(element, key));
  return extents;
}

void validate(const TensorValue& tensor) {
  if (tensor.strides && tensor.strides->size() != tensor.shape.size()) {
    throw InputError(fmt::format("'strides' has {} entries, but 'shape' has {}", tensor.strides->size(),
                                 tensor.shape.size()));
  }
  Shape nonzero = tensor.shape;
  std::erase(nonzero, 0);
  if (element_count(nonzero) > kMaxElements || storage_extent(tensor) > kMaxElements) {
    throw InputError(fmt::format("the tensor {} spans more than the limit of {} elements", describe(tensor),
                                 kMaxElements));
  }
  const auto refuse = [&](std::string_view key) {
    throw InputError(fmt::format("a tensor of dtype {} cannot have '{}' set", name_of(tensor.dtype), key));
  };
  if (tensor.requires_grad && !is_inexact(tensor.dtype)) refuse("requires_grad");
  if (tensor.conj && kind_of(tensor.dtype) != DtypeKind::Complex) refuse("conj");
  if (tensor.neg && (tensor.dtype == Dtype::Bool || is_encoded(tensor.dtype))) refuse("neg");
}

TensorValue read_tensor(const Json& json) {
  expect_object(json, "a tensor", kTensorKeys);
  TensorValue tensor;
  tensor.dtype = read_dtype(required_field(json, "dtype", "a tensor"), "dtype");
  tensor.shape = read_extents(required_field(json, "shape", "a tensor"), "shape");
  if (const Json* field = find_field(json, "strides")) tensor.strides = read_extents(*field, "strides");
  if (const Json* field = find_field(json, "offset")) tensor.offset = read_extent(*field, "offset");
  if (const Json* field = find_field(json, "requires_grad"))
    tensor.requires_grad = as_bool(*field, "requires_grad");
  if (const Json* field = find_field(json, "conj")) tensor.conj = as_bool(*field, "conj");
  if (const Json* field = find_field(json, "neg")) tensor.neg = as_bool(*field, "neg");
  if (const Json* field = find_field(json, "storage")) {
    tensor.storage = field->is_number_integer() ? field->dump() : as_string(*field, "storage");
  }
  if (const Json* field = find_field(json, "layout")) tensor.layout = read_layout(*field);
  validate(tensor);
  if (const Json* field = find_field(json, "data")) tensor.data = read_elements(*field, tensor);
  return tensor;
}

Value read_tagged(const Json& json) {
  expect_object(json, "a value", {"tensor", "complex", "dtype", "device", "layout", "memory_format"});
  if (json.size() != 1) {
    throw InputError(fmt::format(R"(a value that is an object has one key, as in {{"tensor": ...}}, not {})",
                                 quote(json)));
  }
  const std::string& key = json.begin().key();
  const Json& inner = json.front();
  if (key == "tensor") return read_tensor(inner);
  if (key == "complex") return read_complex(inner);
  if (key == "dtype") return read_dtype(inner, key);
  if (key == "device") return Device{std::string(trim(as_string(inner, key)))};
  if (key == "layout") return read_layout(inner);
  return known(parse_memory_format(as_string(inner, key)), "memory format", inner);
}

Value read_value(const Json& json, int depth) {
  if (depth > kMaxNesting)
    throw InputError(fmt::format("lists nest deeper than the limit of {}", kMaxNesting));
  if (json.is_null()) return None{};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return as_integer(json, "args");
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_object()) return read_tagged(json);
  List list;
  for (const Json& element : json) list.push_back(read_value(element, depth + 1));
  return list;
}

Dtype read_dtype_among(const Json& json, std::string_view key, const std::vector<Dtype>& allowed) {
  const Dtype dtype = read_dtype(json.is_object() && json.contains("dtype") ? json["dtype"] : json, key);
  if (std::ranges::count(allowed, dtype) == 0)
    throw InputError(fmt::format("'{}' cannot be {}", key, name_of(dtype)));
  return dtype;
}

Context read_context(const Json& json) {
  expect_object(json, "'context'", kContextKeys);
  Context context;
  if (const Json* field = find_field(json, "seed")) {
    if (!field->is_number_unsigned())
      throw InputError(fmt::format("'seed' must be an integer from 0 up, not {}", quote(*field)));
    context.seed = field->get<std::uint64_t>();
  }
  if (const Json* field = find_field(json, "default_dtype")) {
    context.default_dtype = read_dtype_among(
        *field, "default_dtype", {Dtype::Float16, Dtype::BFloat16, Dtype::Float32, Dtype::Float64});
  }
  if (const Json* field = find_field(json, "autocast")) {
    context.autocast = read_dtype_among(*field, "autocast", {Dtype::Float16, Dtype::BFloat16});
  }
  return context;
}

Origin read_origin(const Json& json) {
  for (const Origin origin : {Origin::Given, Origin::Spec, Origin::Guessed}) {
    if (as_string(json, "origin") == name_of(origin)) return origin;
  }
  throw InputError(fmt::format("'origin' is given, spec or guessed, not {}", quote(json)));
}

void validate_total(const Call& call) {
  std::int64_t total = 0;
  const auto add = [&](const TensorValue& tensor) {
    total += std::max(storage_extent(tensor), element_count(tensor.shape));
  };
  for_each_tensor_of(call, add);
  if (total > kMaxElements) {
    throw InputError(
        fmt::format("the call's tensors span {} elements, over the limit of {}", total, kMaxElements));
  }
}

void keep_only(Json& object, Keys keys) {
  for (auto item = object.begin(); object.is_object() && item != object.end();)
    item = std::ranges::count(keys, item.key()) == 0 ? object.erase(item) : std::next(item);
}

void keep_known_tensor_keys(Json& value) {
  if (value.contains("tensor")) return keep_only(value["tensor"], kTensorKeys);
  if (value.is_array()) std::ranges::for_each(value, keep_known_tensor_keys);
}

}  // namespace

Json without_unknown_changes(Json invented) {
  for (auto name = invented.begin(); invented.is_array() && name != invented.end();)
    name = name->is_string() && !parse_invented(name->get<std::string>()) ? invented.erase(name)
                                                                          : std::next(name);
  return invented;
}

Json without_unknown_keys(Json call) {
  keep_only(call, kCallKeys);
  if (call.contains("context")) keep_only(call["context"], kContextKeys);
  if (call.contains("invented")) call["invented"] = without_unknown_changes(call["invented"]);
  for (const char* key : {"args", "kwargs"}) {
    if (call.contains(key)) std::ranges::for_each(call[key], keep_known_tensor_keys);
  }
  return call;
}

Value value_from_json(const Json& json) { return read_value(json, 0); }

Invented invented_from_json(const Json& json) {
  if (!json.is_array()) throw InputError(fmt::format("'invented' must be a list, not {}", quote(json)));
  Invented invented = Invented::Nothing;
  for (const Json& name : json) {
    const auto change = parse_invented(as_string(name, "invented"));
    if (!change) throw InputError(fmt::format("'invented' cannot hold {}", quote(name)));
    invented |= *change;
  }
  return invented;
}

Call call_from_json(const Json& json) {
  expect_object(json, "a call", kCallKeys);
  Call call;
  call.op = canonical_operator_name(as_string(required_field(json, "op", "a call"), "op"));
  if (const Json* args = find_field(json, "args")) {
    if (!args->is_array()) throw InputError(fmt::format("'args' must be a list, not {}", quote(*args)));
    for (const Json& argument : *args) call.args.push_back(value_from_json(argument));
  }
  if (const Json* kwargs = find_field(json, "kwargs")) {
    if (!kwargs->is_object())
      throw InputError(fmt::format("'kwargs' must be an object, not {}", quote(*kwargs)));
    for (auto item = kwargs->begin(); item != kwargs->end(); ++item) {
      call.kwargs.emplace_back(item.key(), value_from_json(item.value()));
    }
  }
  if (const Json* field = find_field(json, "context")) call.context = read_context(*field);
  if (const Json* field = find_field(json, "origin")) call.origin = read_origin(*field);
  if (const Json* field = find_field(json, "invented")) call.invented = invented_from_json(*field);
  validate_total(call);
  return call;
}

}  // namespace opvet
