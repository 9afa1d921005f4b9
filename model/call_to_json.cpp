#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/call_json.h"
#include "model/random.h"

namespace opvet {
namespace {

Json number(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

Json elements(const std::vector<std::int64_t>& values, Dtype dtype) {
  Json data = Json::array();
  for (const std::int64_t value : values) {
    if (dtype == Dtype::Bool) {
      data.push_back(value != 0);
    } else if (dtype == Dtype::UInt64) {
      data.push_back(static_cast<std::uint64_t>(value));
    } else {
      data.push_back(value);
    }
  }
  return data;
}

Json elements(const std::vector<double>& values, Dtype dtype) {
  Json data = Json::array();
  const bool complex = kind_of(dtype) == DtypeKind::Complex;
  for (std::size_t i = 0; i < values.size(); i += complex ? 2 : 1) {
    data.push_back(complex ? Json::array({number(values[i]), number(values[i + 1])}) : number(values[i]));
  }
  return data;
}

Json tagged(const char* key, Json value) {
  Json object;
  object[key] = std::move(value);
  return object;
}

struct Writer {
  Json operator()(None /*none*/) const { return nullptr; }
  Json operator()(bool value) const { return value; }
  Json operator()(std::int64_t value) const { return value; }
  Json operator()(double value) const { return number(value); }
  Json operator()(std::complex<double> value) const {
    return tagged("complex", Json::array({number(value.real()), number(value.imag())}));
  }
  Json operator()(const std::string& value) const { return value; }
  Json operator()(Dtype dtype) const { return tagged("dtype", name_of(dtype)); }
  Json operator()(const Device& device) const { return tagged("device", device.name); }
  Json operator()(Layout layout) const { return tagged("layout", name_of(layout)); }
  Json operator()(MemoryFormat format) const { return tagged("memory_format", name_of(format)); }
  Json operator()(const List& list) const {
    Json array = Json::array();
    for (const Value& element : list) array.push_back(to_json(element));
    return array;
  }
  Json operator()(const TensorValue& tensor) const {
    Json json;
    json["dtype"] = name_of(tensor.dtype);
    json["shape"] = tensor.shape;
    if (tensor.data) {
      json["data"] =
          std::visit([&](const auto& values) { return elements(values, tensor.dtype); }, *tensor.data);
    }
    if (tensor.strides) json["strides"] = *tensor.strides;
    if (tensor.offset != 0) json["offset"] = tensor.offset;
    if (tensor.requires_grad) json["requires_grad"] = true;
    if (tensor.conj) json["conj"] = true;
    if (tensor.neg) json["neg"] = true;
    if (!tensor.storage.empty()) json["storage"] = tensor.storage;
    if (tensor.layout != Layout::Strided) json["layout"] = name_of(tensor.layout);
    return tagged("tensor", std::move(json));
  }
};

}  // namespace

Json to_json(const Value& value) { return std::visit(Writer{}, value); }

Json to_json(Invented invented) { return names_of(invented); }

Json to_json(const Call& call) {
  Json json;
  json["op"] = call.op;
  json["args"] = Writer{}(call.args);
  json["kwargs"] = Json::object();
  for (const auto& [name, value] : call.kwargs) json["kwargs"][name] = to_json(value);
  if (call.context.seed) json["context"]["seed"] = *call.context.seed;
  if (call.context.default_dtype) json["context"]["default_dtype"] = name_of(*call.context.default_dtype);
  if (call.context.autocast) json["context"]["autocast"] = name_of(*call.context.autocast);
  if (call.origin != Origin::Given) json["origin"] = name_of(call.origin);
  if (call.invented != Invented::Nothing) json["invented"] = to_json(call.invented);
  return json;
}

std::string to_line(const Call& call) { return dump(to_json(call)); }

std::string fingerprint_of(const Call& call) {
  const Call bare{call.op, call.args, call.kwargs, call.context};
  return fmt::format("{:010x}", stable_hash(to_line(bare)) >> 24U);
}

}  // namespace opvet
