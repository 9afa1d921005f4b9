#include "checker/compare/values.h"

#include <c10/core/GradMode.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>

#include "checker/variants/retype.h"
#include "op_registry/tensors/convert.h"

namespace opvet {
namespace {

bool is_plain_memory(const at::Tensor& tensor) { return is_dense(tensor) && !tensor._is_zerotensor(); }

/// Nothing if libtorch cannot read it, as with a sparse tensor whose indices are out of range or a quantized
/// one without a scale.
TensorData elements_of(const at::Tensor& tensor) {
  try {
    return from_tensor(tensor).data;
  } catch (const c10::Error&) {
    return {};
  }
}

/// The usual case, and much cheaper than a comparison by value.
bool same_bytes(const at::Tensor& a, const at::Tensor& b) {
  return is_plain_memory(a) && is_plain_memory(b) && a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg() &&
         ((a.is_contiguous() && b.is_contiguous()) ||
          (a.strides() == b.strides() && a.is_non_overlapping_and_dense())) &&
         std::memcmp(a.const_data_ptr(), b.const_data_ptr(), a.nbytes()) == 0;
}

Tolerance default_tolerance(c10::ScalarType dtype) {
  switch (dtype) {
    case c10::kHalf:
    case c10::kComplexHalf: return {1e-3, 1e-5};
    case c10::kBFloat16: return {1.6e-2, 1e-5};
    case c10::kFloat:
    case c10::kComplexFloat: return {1.3e-6, 1e-5};
    case c10::kDouble:
    case c10::kComplexDouble: return {1e-7, 1e-7};
    default: return c10::isQIntType(dtype) ? default_tolerance(c10::kFloat) : Tolerance{};
  }
}

bool is_close(std::complex<double> actual, std::complex<double> expected, Tolerance tolerance) {
  const auto is_nan = [](std::complex<double> value) {
    return std::isnan(value.real()) || std::isnan(value.imag());
  };
  if (actual == expected || (is_nan(actual) && is_nan(expected))) return true;
  const double gap = std::abs(actual - expected);
  return std::isfinite(gap) && gap <= tolerance.absolute + (tolerance.relative * std::abs(expected));
}

template <class T>
std::optional<std::string> value_difference(const std::vector<T>& actual, const std::vector<T>& expected,
                                            std::size_t parts, Tolerance tolerance) {
  const auto element = [&](const std::vector<T>& values, std::size_t at) {
    return std::complex(static_cast<double>(values[at]),
                        parts == 2 ? static_cast<double>(values[at + 1]) : 0);
  };
  const bool exact = std::is_integral_v<T> && tolerance.absolute == 0 && tolerance.relative == 0;
  std::size_t count = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < actual.size(); at += parts) {
    if (exact ? actual[at] == expected[at] : is_close(element(actual, at), element(expected, at), tolerance))
      continue;
    if (count++ == 0) first = at;
  }
  if (count == 0) return std::nullopt;
  const auto show = [&](const std::vector<T>& values) {
    if constexpr (std::is_integral_v<T>) {
      return std::to_string(values[first]);
    } else {
      return parts == 2 ? fmt::format("({:.9g}{:+.9g}j)", values[first], values[first + 1])
                        : fmt::format("{:.9g}", values[first]);
    }
  };
  return fmt::format("differs in {} of {} elements (element {}: {} against {})", count, actual.size() / parts,
                     first / parts, show(actual), show(expected));
}

std::optional<std::string> nested_difference(const at::Tensor& actual, const at::Tensor& expected,
                                             std::optional<Tolerance> tolerance) {
  if (actual.is_nested() != expected.is_nested() || actual.dim() != expected.dim())
    return "is nested differently";
  if (actual.dim() == 0) return std::nullopt;
  const c10::NoGradGuard no_grad;
  const Tensors actual_parts = actual.unbind();
  const Tensors expected_parts = expected.unbind();
  if (actual_parts.size() != expected_parts.size()) return "is nested differently";
  for (std::size_t i = 0; i < actual_parts.size(); ++i) {
    if (auto text = difference(actual_parts[i], expected_parts[i], tolerance)) return text;
  }
  return std::nullopt;
}

/// A form of the output in which what its spec leaves open no longer shows.
at::Tensor canonical(const at::Tensor& tensor, Defined defined) {
  if (!tensor.defined() || defined == Defined::Fully) return tensor;
  const at::Tensor plain = tensor.detach();
  const at::Tensor magnitudes = defined == Defined::UpToSign || plain.is_complex() ? plain.abs() : plain;
  return defined == Defined::UpToSign ? magnitudes
                                      : std::get<0>(magnitudes.flatten().sort()).reshape(plain.sizes());
}

bool same_value(const c10::IValue& actual, const c10::IValue& expected) {
  if (actual.tagKind() != expected.tagKind()) return false;
  if (actual.isDouble() || actual.isComplexDouble()) {
    const auto widen = [](const c10::IValue& value) {
      return static_cast<std::complex<double>>(value.toScalar().toComplexDouble());
    };
    return is_close(widen(actual), widen(expected), default_tolerance(c10::kFloat));
  }
  // Objects are new in each execution, and have no comparison.
  return !(actual.isInt() || actual.isBool() || actual.isString() || actual.isDevice()) || actual == expected;
}

double dtype_epsilon(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case at::kDouble: return kDoubleEpsilon;
    case at::kFloat: return kSingleEpsilon;
    case at::kHalf: return kHalfEpsilon;
    case at::kBFloat16: return kBFloat16Epsilon;
    default: return 0x1p-2;
  }
}

std::optional<std::string> derivative_difference(const Subject& subject, const at::Tensor& actual,
                                                 const at::Tensor& expected) {
  if (actual.defined() == expected.defined()) return difference(subject, actual, expected);
  const at::Tensor& present = actual.defined() ? actual : expected;
  const at::Tensor zeros = present.detach().new_zeros(present.sizes());
  return actual.defined() ? difference(subject, actual, zeros) : difference(subject, zeros, expected);
}

std::optional<std::string> result_difference(const Subject& subject, const Outputs::Place& place,
                                             const at::Tensor& actual, const at::Tensor& expected) {
  const Defined defined = output_claims(subject, place).defined;
  auto text = subject.compare ? std::nullopt : form_difference(actual, expected);
  if (text || defined == Defined::Opaque) return text;
  return difference(subject, canonical(actual, defined), canonical(expected, defined));
}

/// Whether the tensor is floating or complex, and has an element of which this holds.
template <class F>
bool has_number(const at::Tensor& tensor, const F& holds) {
  const bool readable =
      is_inexact(tensor) && !tensor.is_meta() && !tensor.is_nested() && from_torch(tensor.scalar_type());
  const TensorData elements = readable ? elements_of(tensor) : TensorData();
  return elements && std::ranges::any_of(std::get<std::vector<double>>(*elements), holds);
}

}  // namespace

bool is_inexact(const at::Tensor& tensor) {
  return tensor.defined() && (tensor.is_floating_point() || tensor.is_complex()) &&
         tensor.scalar_type() != c10::kFloat4_e2m1fn_x2;
}

double epsilon_of(const at::Tensor& tensor) {
  return is_inexact(tensor) ? dtype_epsilon(tensor.scalar_type()) : 0;
}

double epsilon_of(const Trial& trial) {
  const auto autocast = trial.call().context.autocast;
  double epsilon = autocast ? dtype_epsilon(to_torch(*autocast)) : 0;
  const auto widen = [&](const at::Tensor& tensor) { epsilon = std::max(epsilon, epsilon_of(tensor)); };
  std::ranges::for_each(trial.arguments().originals(), widen);
  if (trial.accepted()) std::ranges::for_each(trial.expected().tensors, widen);
  return epsilon;
}

std::optional<std::string> form_difference(const at::Tensor& actual, const at::Tensor& expected) {
  if (actual.defined() != expected.defined()) return actual.defined() ? "is present, not None" : "is None";
  if (!actual.defined()) return std::nullopt;
  if (actual.scalar_type() != expected.scalar_type()) {
    return fmt::format("has dtype {} against {}", dtype_name(actual.scalar_type()),
                       dtype_name(expected.scalar_type()));
  }
  if (actual.is_nested() || expected.is_nested() || actual.sizes() == expected.sizes()) return std::nullopt;
  return fmt::format("has shape [{}] against [{}]", fmt::join(actual.sizes(), ","),
                     fmt::join(expected.sizes(), ","));
}

std::optional<std::string> difference(const at::Tensor& actual, const at::Tensor& expected,
                                      std::optional<Tolerance> tolerance) {
  if (auto text = form_difference(actual, expected); text || !actual.defined()) return text;
  if (actual.is_nested() || expected.is_nested()) return nested_difference(actual, expected, tolerance);
  if (actual.numel() == 0 || actual.is_meta() || expected.is_meta() || same_bytes(actual, expected))
    return std::nullopt;
  if (!from_torch(actual.scalar_type())) {
    const auto bytes = [](const at::Tensor& tensor) {
      return tensor.contiguous().flatten().view(c10::kByte);
    };
    return difference(bytes(actual), bytes(expected));
  }
  const TensorData actual_values = elements_of(actual);
  const TensorData expected_values = elements_of(expected);
  if (!expected_values) return std::nullopt;
  if (!actual_values) return "is malformed, and cannot be read";
  return std::visit(
      [&]<class T>(const T& values) {
        return value_difference(values, std::get<T>(*expected_values), actual.is_complex() ? 2 : 1,
                                tolerance.value_or(default_tolerance(actual.scalar_type())));
      },
      *actual_values);
}

std::optional<std::string> difference(const Subject& subject, const at::Tensor& actual,
                                      const at::Tensor& expected) {
  if (subject.compare && actual.defined() && expected.defined()) return subject.compare(actual, expected);
  return difference(actual, expected, is_inexact(actual) ? subject.claims.tolerance : std::nullopt);
}

std::vector<Mismatch> mismatches(const Trial& trial, const Outputs& actual, const Outputs& expected) {
  const auto unreturned = [](const Outputs& outputs) {
    return std::ranges::count_if(outputs.places, [](const Outputs::Place& place) {
      return place.kind == Outputs::Kind::Result && place.result < 0;
    });
  };
  if (unreturned(actual) > unreturned(expected))
    return {{"outputs", "it returns a new tensor in place of its written argument"}};
  if (actual.tensors.size() != expected.tensors.size() || actual.others.size() != expected.others.size()) {
    return {
        {"outputs", fmt::format("there are {} outputs, not {}", actual.tensors.size() + actual.others.size(),
                                expected.tensors.size() + expected.others.size())}};
  }
  std::vector<Mismatch> found;
  for (std::size_t i = 0; i < expected.tensors.size(); ++i) {
    const Outputs::Place& place = expected.places[i];
    if (!found.empty() && place.kind != expected.places[*found.back().tensor].kind) break;
    const bool is_result = place.kind == Outputs::Kind::Result;
    const auto text = is_result
                          ? result_difference(trial.subject(), place, actual.tensors[i], expected.tensors[i])
                          : derivative_difference(trial.subject(), actual.tensors[i], expected.tensors[i]);
    if (!text) continue;
    const std::string name = output_name(place, trial.slots());
    found.push_back({without_element(name), fmt::format("{}{} {}", is_result ? "" : "the ", name, *text), i});
  }
  for (std::size_t i = 0; i < expected.others.size(); ++i) {
    if (same_value(actual.others[i], expected.others[i])) continue;
    found.push_back({"returned value", fmt::format("it returns {}, not {}", c10::str(actual.others[i]),
                                                   c10::str(expected.others[i]))});
  }
  return found;
}

bool holds_no_values(const Outputs& outputs) {
  const auto is_void = [](const at::Tensor& tensor) {
    if (!tensor.defined() || tensor.numel() == 0) return true;
    if (!is_dense(tensor) && tensor.is_cpu() && !tensor.is_nested() && from_torch(tensor.scalar_type()) &&
        !elements_of(tensor))
      return true;
    return has_number(tensor, [](double number) { return std::isnan(number); }) &&
           !has_number(tensor, [](double number) { return !std::isnan(number); });
  };
  const auto is_nan = [](const c10::IValue& value) {
    return value.isDouble() && std::isnan(value.toDouble());
  };
  return std::ranges::all_of(outputs.tensors, is_void) && std::ranges::all_of(outputs.others, is_nan);
}

bool is_finite(const Outputs& outputs) {
  return std::ranges::none_of(outputs.tensors, [](const at::Tensor& tensor) {
    return has_number(tensor, [](double number) { return !std::isfinite(number); });
  });
}

}  // namespace opvet
