#include "op_registry/binding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/error.h"
#include "model/text.h"

namespace opvet {
namespace {

template <class T>
std::optional<Value> only(const Value& value) {
  return value.is<T>() ? std::optional(value) : std::nullopt;
}

/// The enum itself, or its name as a bare string.
template <class T>
std::optional<Value> named(const Value& value, std::optional<T> (*parse)(std::string_view)) {
  const auto* text = value.get_if<std::string>();
  if (text == nullptr) return only<T>(value);
  const std::optional<T> parsed = parse(*text);
  return parsed ? std::optional<Value>(*parsed) : std::nullopt;
}

std::optional<Value> number(const Value& value) {
  return value.is_number() ? std::optional(value) : named(value, parse_non_finite);
}

std::optional<Value> integer(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return std::int64_t{*flag ? 1 : 0};
  return only<std::int64_t>(value);
}

std::optional<Value> real(const Value& value) {
  if (const auto whole = integer(value)) return static_cast<double>(std::get<std::int64_t>(*whole));
  return named(value, parse_non_finite);
}

std::optional<Value> fit_element(const Value& value, TypeKind kind) {
  switch (kind) {
    case TypeKind::Tensor: return value.is<TensorValue>() ? std::optional(value) : number(value);
    case TypeKind::Int: return integer(value);
    case TypeKind::Float: return real(value);
    case TypeKind::Complex: {
      const auto part = real(value);
      return part ? std::optional<Value>(std::complex<double>(std::get<double>(*part)))
                  : only<std::complex<double>>(value);
    }
    case TypeKind::Bool: {
      const auto whole = integer(value);
      return whole ? std::optional<Value>(std::get<std::int64_t>(*whole) != 0) : std::nullopt;
    }
    case TypeKind::Scalar: return number(value);
    case TypeKind::String: return only<std::string>(value);
    case TypeKind::Dtype: return named(value, parse_dtype);
    case TypeKind::Layout: return named(value, parse_layout);
    case TypeKind::MemoryFormat: return named(value, parse_memory_format);
    case TypeKind::Device:
      if (const auto* text = value.get_if<std::string>()) return Device{*text};
      return only<Device>(value);
    case TypeKind::Any: return value;
    default: return std::nullopt;
  }
}

/// Python gets the value as it is written. On a stack a dtype is an integer, so only its type can tell.
std::optional<Value> fit_loosely(const Value& value, const Type& type) {
  const auto is_enum = type.kind >= TypeKind::Dtype && type.kind <= TypeKind::MemoryFormat;
  if (is_enum && !type.list && !value.is<None>()) return fit_element(value, type.kind);
  if (value.is<Dtype>() || value.is<Layout>() || value.is<MemoryFormat>()) return std::nullopt;
  if (type.kind == TypeKind::Float && value.is<std::string>()) return real(value).value_or(value);
  return value;
}

std::optional<Value> fit(const Value& value, const Type& type) {
  if (type.is_loose && type.kind != TypeKind::Any) return fit_loosely(value, type);
  if (value.is<None>() && (type.optional || type.kind == TypeKind::Any)) return value;
  if (!type.list) return fit_element(value, type.kind);
  const auto* list = value.get_if<List>();
  if (list == nullptr) {
    const auto element = type.length > 0 ? fit_element(value, type.kind) : std::nullopt;
    return element ? std::optional<Value>(List(static_cast<std::size_t>(type.length), *element))
                   : std::nullopt;
  }
  List fitted;
  for (const Value& item : *list) {
    auto element =
        item.is<None>() && type.optional_elements ? std::optional(item) : fit_element(item, type.kind);
    if (!element) return std::nullopt;
    fitted.push_back(std::move(*element));
  }
  return fitted;
}

std::size_t positional_count(const OperatorInfo& info) {
  return static_cast<std::size_t>(std::ranges::count(info.arguments, false, &Parameter::keyword_only));
}

/// What the call gives for each argument; null where it gives nothing.
std::vector<const Value*> match_arguments(const OperatorInfo& info, const Call& call) {
  if (call.args.size() > positional_count(info)) {
    throw InputError(
        fmt::format("{} takes at most {} positional arguments, but {} were given; its schema is {}",
                    info.name, positional_count(info), call.args.size(), info.schema));
  }
  std::vector<const Value*> given(info.arguments.size());
  std::ranges::transform(call.args, given.begin(), [](const Value& value) { return &value; });
  for (const auto& [name, value] : call.kwargs) {
    const auto index = info.argument_index(name);
    if (!index) {
      std::vector<std::string> names;
      for (const Parameter& argument : info.arguments) names.push_back(argument.name);
      throw InputError(fmt::format("{} has no argument '{}'{}", info.name, name, did_you_mean(name, names)));
    }
    if (given[*index] != nullptr)
      throw InputError(fmt::format("argument '{}' of {} is given twice", name, info.name));
    given[*index] = &value;
  }
  return given;
}

}  // namespace

std::vector<Value> bind_call(const OperatorInfo& info, const Call& call) {
  const std::vector<const Value*> given = match_arguments(info, call);
  std::vector<Value> values;
  values.reserve(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Parameter& argument = info.arguments[i];
    if (given[i] == nullptr) {
      if (!argument.default_value) {
        throw InputError(fmt::format("{} needs the argument '{}'; its schema is {}", info.name, argument.name,
                                     info.schema));
      }
      values.push_back(*argument.default_value);
    } else if (auto fitted = fit(*given[i], argument.type)) {
      values.push_back(std::move(*fitted));
    } else {
      throw InputError(fmt::format("argument '{}' of {} has type {}, but {} was given", argument.name,
                                   info.name, argument.type.text, first_line(describe(*given[i]))));
    }
  }
  return values;
}

Call make_call(const OperatorInfo& info, std::vector<Value> values, Origin origin, Context context) {
  const auto at_default = [&](std::size_t i) {
    const std::optional<Value>& fallback = info.arguments[i].default_value;
    return fallback.has_value() && fallback.value() == values[i];
  };
  Call call{info.name, {}, {}, context, origin};
  std::size_t positional = positional_count(info);
  for (std::size_t i = positional; i < values.size(); ++i) {
    if (!at_default(i)) call.kwargs.emplace_back(info.arguments[i].name, std::move(values[i]));
  }
  while (positional > 0 && at_default(positional - 1)) --positional;
  values.resize(positional);
  call.args = std::move(values);
  return call;
}

std::string describe_call(const OperatorInfo& info, const Call& call) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, const Value& value) {
    bool has_tensor = false;
    for_each_tensor(value, [&](const TensorValue& /*tensor*/) { has_tensor = true; });
    parts.push_back(fmt::format("{}{}{}", name, has_tensor ? ": " : "=", first_line(describe(value))));
  };
  for (std::size_t i = 0; i < std::min(call.args.size(), info.arguments.size()); ++i)
    add(info.arguments[i].name, call.args[i]);
  for (const auto& [name, value] : call.kwargs) add(name, value);
  std::string text = fmt::format("{}({})", info.name, fmt::join(parts, ", "));
  if (call.context.autocast) text += fmt::format(" under {} autocast", name_of(*call.context.autocast));
  if (call.context.default_dtype)
    text += fmt::format(" with {} as the default dtype", name_of(*call.context.default_dtype));
  return text;
}

}  // namespace opvet
