// Checking one call of an operator, or of any callable, in this process. The checks run on a thread of their
// own, on copies of the tensors. A crash of the operator is a crash of the process.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/ivalue.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace opvet {

/// Replaces the arguments with the results.
using BoxedFunction = std::function<void(std::vector<c10::IValue>&)>;

/// One of the two is set, or neither.
struct ReferenceFunction {
  std::string op;
  BoxedFunction function;
};

struct CheckOptions {
  std::vector<std::string> select;  ///< Rules or groups; empty means all.
  std::vector<std::string> ignore;
  std::vector<std::string> specs;  ///< TOML files.
  std::uint64_t seed = 0;
  bool variants = true;        ///< Also try other dtypes and layouts, and differentiate unmarked tensors.
  std::string device;          ///< The backend to compare with CPU; by default that of the tensors.
  std::optional<double> rtol;  ///< These two come together, and replace the dtype's tolerances.
  std::optional<double> atol;
  std::vector<std::string> mutates_args;  ///< The arguments that a callable writes: `arg0`, `arg1`...
  /// Computes what the subject should. `opvet::reference` makes one of a function or an operator's name.
  ReferenceFunction reference;
};

struct Report {
  struct Finding {
    std::string rule;
    std::string severity;  ///< `error`, `warning` or `note`.
    std::string message;
    std::string file;  ///< Empty if unknown.
    int line = 0;
    std::string call;        ///< A line of a calls file that reproduces it.
    std::string standing;    ///< Of that call: `vouched`, `ordinary` or `exotic`.
    bool inherited = false;  ///< An operator or a formula of PyTorch's shows the fault alone.
  };

  struct Outcome {
    std::string status;  ///< `pass`, `fail`, `inconclusive`, `not-applicable`, `unchecked` or `error`.
    std::int64_t runs = 0;
    std::string reason;
  };

  /// Something was compared, and no finding is an error. A call that the operator rejects does not pass.
  bool passed = false;
  std::vector<Finding> findings;
  std::map<std::string, Outcome> checks;
  std::string text;           ///< As the command line prints it.
  bool opvet_failed = false;  ///< opvet itself did, so it does not pass.

  friend std::ostream& operator<<(std::ostream& stream, const Report& report) {
    return stream << report.text;
  }
};

/// `arguments` are the schema's leading ones, keyword-only ones included; defaults fill in the rest. Like
/// every function here, it throws std::runtime_error for an unknown operator or rule, or arguments that don't
/// fit.
Report check_boxed(std::string_view op, const std::vector<c10::IValue>& arguments,
                   const CheckOptions& options = {});

/// The same for a function, which findings call `name`.
Report check_boxed(std::string_view name, const BoxedFunction& function,
                   const std::vector<c10::IValue>& arguments, const CheckOptions& options = {});

namespace detail {

template <class T>
constexpr bool kIsTensorList =
    std::is_convertible_v<const T&, at::TensorList> && !std::is_convertible_v<const T&, at::Tensor>;

template <class T>
constexpr bool kHoldsTensors =
    std::is_same_v<T, at::Tensor> || std::is_same_v<T, std::optional<at::Tensor>> || kIsTensorList<T>;

/// A callable's other arguments are handed to it as they are, so they may be of any type.
template <class T>
c10::IValue box(const T& argument) {
  if constexpr (kIsTensorList<T>) {
    return at::TensorList(argument);
  } else if constexpr (kHoldsTensors<T> || std::is_same_v<T, int> || std::is_same_v<T, double> ||
                       std::is_same_v<T, std::int64_t> || std::is_same_v<T, bool>) {
    return argument;
  } else {
    return "...";
  }
}

template <class T>
auto unbox(const c10::IValue& boxed, const T& original) {
  if constexpr (kIsTensorList<T>) {
    return boxed.toTensorVector();
  } else if constexpr (kHoldsTensors<T>) {
    return boxed.isNone() ? T() : T(boxed.toTensor());
  } else {
    return original;
  }
}

template <class T>
void push_results(std::vector<c10::IValue>& stack, const T& result) {
  if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... parts) { (push_results(stack, parts), ...); }, result);
  } else {
    stack.emplace_back(result);
  }
}

template <class F, class... Args>
Report check_callable(const CheckOptions& options, std::string_view name, F function, Args... originals) {
  const auto invoke = [&](std::vector<c10::IValue>& stack) {
    auto arguments = [&]<std::size_t... I>(std::index_sequence<I...> /*places*/) {
      return std::make_tuple(unbox(stack.at(I), originals)...);
    }(std::index_sequence_for<Args...>());
    stack.clear();
    if constexpr (std::is_void_v<decltype(std::apply(function, arguments))>) {
      std::apply(function, arguments);
    } else {
      push_results(stack, std::apply(function, arguments));
    }
  };
  return check_boxed(name, invoke, {box(originals)...}, options);
}

/// `text` is the source of the subject and its arguments, or empty.
template <class Subject, class... Args>
Report check_spelled(std::string_view text, const CheckOptions& options, const Subject& subject,
                     const Args&... arguments) {
  if constexpr (std::is_convertible_v<const Subject&, std::string_view>) {
    return check_boxed(subject, std::vector<c10::IValue>{c10::IValue(arguments)...}, options);
  } else {
    const bool named = !text.empty() && text.front() != '[';
    return check_callable(options, named ? text.substr(0, text.find(',')) : "callable", subject,
                          arguments...);
  }
}

template <class F, class R, class... Args>
BoxedFunction boxed_reference(F function, std::function<R(Args...)> /*signature*/) {
  return [function](std::vector<c10::IValue>& stack) mutable {
    auto arguments = [&]<std::size_t... I>(std::index_sequence<I...> /*places*/) {
      return std::make_tuple(stack.at(I).template to<std::decay_t<Args>>()...);
    }(std::index_sequence_for<Args...>());
    stack.clear();
    if constexpr (std::is_void_v<R>) {
      std::apply(function, arguments);
    } else {
      push_results(stack, std::apply(function, arguments));
    }
  };
}

}  // namespace detail

/// `plain` is an operator's name, or a function of the subject's leading arguments, whose parameters have the
/// types of an unboxed kernel's that own their data: `at::Tensor`, `std::vector<int64_t>`,
/// `std::optional<double>`.
template <class Plain>
ReferenceFunction reference(const Plain& plain) {
  if constexpr (std::is_convertible_v<const Plain&, std::string_view>) {
    return {std::string(plain), {}};
  } else {
    return {{}, detail::boxed_reference<std::decay_t<const Plain>>(plain, std::function(plain))};
  }
}

/// `subject` is an operator's name, such as `"aten::add.Tensor"`, or a callable that returns tensors,
/// numbers, or tuples or vectors of them.
template <class Subject, class... Args>
Report check(const CheckOptions& options, const Subject& subject, const Args&... arguments) {
  return detail::check_spelled({}, options, subject, arguments...);
}

template <class Subject, class... Args>
  requires(!std::is_same_v<Subject, CheckOptions>)
Report check(const Subject& subject, const Args&... arguments) {
  return check(CheckOptions{}, subject, arguments...);
}

}  // namespace opvet
