// A compact form of the model for passing between the processes of one run. It is never stored. A struct
// takes part by having a `fields` function.
#pragma once

#include <cstring>
#include <map>
#include <stdexcept>
#include <type_traits>

#include "model/run_fields.h"

namespace opvet {

template <class T>
concept RawBytes = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::complex<double>>;

void each(auto& io, auto&... values) { (io.always("", values), ...); }

// The fields of a call, for writing and reading alike.
void fields(auto& /*io*/, MaybeConst<None> auto& /*none*/) {}
void fields(auto& io, MaybeConst<Device> auto& device) { each(io, device.name); }
void fields(auto& io, MaybeConst<TensorValue> auto& t) {
  each(io, t.dtype, t.shape, t.data, t.strides, t.offset, t.requires_grad, t.conj, t.neg, t.storage,
       t.layout);
}
void fields(auto& io, MaybeConst<Call> auto& call) {
  each(io, call.op, call.args, call.kwargs, call.context.seed, call.context.default_dtype,
       call.context.autocast, call.origin, call.invented);
}

struct ByteWriter {
  std::string& bytes;

  void always(const char* /*key*/, const auto& value) { put(value); }
  void if_set(const char* /*key*/, const auto& value) { put(value); }
  void internal(const auto& value) { put(value); }

  void put(const Value& value) { put(static_cast<const Value::variant&>(value)); }

  void put(const TensorData& data) {
    put(static_cast<bool>(data));
    if (data) put(*data);
  }
  template <class... Ts>
  void put(const std::variant<Ts...>& value) {
    put(static_cast<std::uint8_t>(value.index()));
    std::visit([this](const auto& held) { this->put(held); }, value);
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class K, class V>
  void put(const std::pair<K, V>& pair) {
    each(*this, pair.first, pair.second);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (RawBytes<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.size(); }) {
      put(value.size());
      if constexpr (RawBytes<typename T::value_type>) {
        if (!value.empty())
          bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
      } else {
        for (const auto& element : value) put(element);
      }
    } else {
      fields(*this, value);
    }
  }
};

struct ByteReader {
  std::string_view& bytes;

  void always(const char* /*key*/, auto& value) { get(value); }
  void if_set(const char* /*key*/, auto& value) { get(value); }
  void internal(auto& value) { get(value); }

  void take(void* to, std::size_t size) {
    if (size > bytes.size()) throw std::runtime_error("a message is cut short");
    if (size != 0) std::memcpy(to, bytes.data(), size);
    bytes.remove_prefix(size);
  }
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  void get(Value& value) { get(static_cast<Value::variant&>(value)); }

  void get(TensorData& data) {
    if (next<bool>()) data = next<Elements>();
  }
  template <class... Ts>
  void get(std::variant<Ts...>& value) {
    const auto wanted = next<std::uint8_t>();
    std::uint8_t index = 0;
    ((index++ == wanted ? get(value.template emplace<Ts>()) : void()), ...);
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }
  template <class K, class V>
  void get(std::pair<K, V>& pair) {
    each(*this, pair.first, pair.second);
  }
  template <class K, class V>
  void get(std::map<K, V>& map) {
    for (auto& entry : next<std::vector<std::pair<K, V>>>()) map.insert(std::move(entry));
  }
  template <class T>
  void get(T& value) {
    if constexpr (RawBytes<T>) {
      take(&value, sizeof value);
    } else if constexpr (requires { value.size(); }) {
      const auto size = next<std::size_t>();
      if (size > bytes.size()) throw std::runtime_error("a message is cut short");
      value.resize(size);
      if constexpr (RawBytes<typename T::value_type>) {
        take(value.data(), size * sizeof value[0]);
      } else {
        for (auto& element : value) get(element);
      }
    } else {
      fields(*this, value);
    }
  }
};

template <class T>
std::string to_bytes(const T& value) {
  std::string bytes;
  ByteWriter{bytes}.put(value);
  return bytes;
}

template <class T>
T from_bytes(std::string_view bytes) {
  return ByteReader{bytes}.next<T>();
}

}  // namespace opvet
