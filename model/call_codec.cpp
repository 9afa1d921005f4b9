#include "model/call_codec.h"

#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "model/random.h"
#include "model/maybe_const.h"

namespace opvet {
namespace {

template <class T>
concept Raw = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::complex<double>>;

// The fields of each struct, for writing and reading alike.
void fields(auto& /*io*/, MaybeConst<None> auto& /*none*/) {}
void fields(auto& io, MaybeConst<Device> auto& device) { io(device.name); }
void fields(auto& io, MaybeConst<std::pair<std::string, Value>> auto& pair) { io(pair.first, pair.second); }
void fields(auto& io, MaybeConst<TensorValue> auto& t) {
  io(t.dtype, t.shape, t.data, t.strides, t.offset, t.requires_grad, t.conj, t.neg, t.storage, t.layout);
}
void fields(auto& io, MaybeConst<Call> auto& call) {
  io(call.op, call.args, call.kwargs, call.context.seed, call.context.default_dtype, call.context.autocast, call.origin);
}

struct Writer {
  std::string& bytes;

  void operator()(const auto&... values) { (put(values), ...); }

  void put(const Value& value) { put(static_cast<const Value::variant&>(value)); }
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
  template <class T>
  void put(const T& value) {
    if constexpr (Raw<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (requires { value.size(); }) {
      put(value.size());
      if constexpr (Raw<typename T::value_type>) {
        if (!value.empty()) bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
      } else {
        for (const auto& element : value) put(element);
      }
    } else {
      fields(*this, value);
    }
  }
};

struct Reader {
  std::string_view& bytes;

  void operator()(auto&... values) { (get(values), ...); }

  void take(void* to, std::size_t size) {
    if (size > bytes.size()) throw std::runtime_error("an encoded call is cut short");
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
  template <class T>
  void get(T& value) {
    if constexpr (Raw<T>) {
      take(&value, sizeof value);
    } else if constexpr (requires { value.size(); }) {
      const auto size = next<std::size_t>();
      if (size > bytes.size()) throw std::runtime_error("an encoded call is cut short");
      value.resize(size);
      if constexpr (Raw<typename T::value_type>) {
        take(value.data(), size * sizeof value[0]);
      } else {
        for (auto& element : value) get(element);
      }
    } else {
      fields(*this, value);
    }
  }
};

}  // namespace

void encode(const Call& call, std::string& bytes) { Writer{bytes}(call); }
void encode(const Value& value, std::string& bytes) { Writer{bytes}(value); }
Call decode_call(std::string_view& bytes) { return Reader{bytes}.next<Call>(); }
Value decode_value(std::string_view& bytes) { return Reader{bytes}.next<Value>(); }

std::uint64_t hash_of(const Call& call) {
  std::string bytes;
  encode(call, bytes);
  return stable_hash(bytes);
}

}  // namespace opvet
