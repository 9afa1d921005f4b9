// What an execution threw, and the one table that says what that means.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "op_registry/operator_info.h"
#include "subclass_wrapper/backtrace.h"

namespace opvet {

/// A kernel in Triton's interpreter reached outside a tensor's memory.
struct Overrun {
  std::string tensor;  ///< As the kernel names it.
  std::int64_t elements = 0;
  bool is_unmasked_tail = false;  ///< A block starts within the tensor, runs past its end, and has no mask.
};

struct Raised {
  enum class Manner : std::uint8_t {
    Statement,  ///< A `raise` in Python.
    Check,      ///< A failed `assert`, `torch._check` or TORCH_CHECK, or a C++ `throw`.
    Accident,   ///< The language's own complaint: a TypeError, a KeyError, std::out_of_range.
  };

  std::string type;     ///< `TypeError`, `c10::Error`
  std::string message;  ///< One line, for a report.
  std::string text;     ///< All of it.
  Manner manner = Manner::Accident;
  /// It began in PyTorch, or in compiled code that Python called, and not in the author's own lines.
  bool in_pytorch = false;
  Backtrace backtrace;
  std::optional<Overrun> overrun;
};

/// A T, or what the operator threw in place of making one.
template <class T>
class Attempt {
 public:
  Attempt(T value) : outcome_(std::move(value)) {}
  Attempt(Raised raised) : outcome_(std::move(raised)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  const T& operator*() const { return std::get<T>(outcome_); }
  T& operator*() { return std::get<T>(outcome_); }
  const T* operator->() const { return &**this; }
  T* operator->() { return &**this; }
  const Raised& raised() const { return std::get<Raised>(outcome_); }
  std::optional<Raised> failure() const { return *this ? std::nullopt : std::optional(raised()); }

 private:
  std::variant<T, Raised> outcome_;
};

/// Call it in a `catch` block.
Raised describe_exception();

/// libtorch has one exception type for nearly everything, so these are told apart by type and wording.
enum class Topic : std::uint8_t {
  Typo,           ///< An undefined name or attribute: the code is broken, whatever it is given.
  Misfit,         ///< A Python kernel's parameters or results are not those of its schema.
  UsesNone,       ///< An absent optional is used as if it were there.
  Bug,            ///< Those, or anything else that nobody writes to turn down an argument.
  NoFormula,      ///< A `custom_op` without `register_autograd`.
  NoDerivative,   ///< PyTorch's words for a derivative that was left out.
  NeedsBackward,  ///< A reentrant checkpoint, which runs only under `backward()` without `inputs`.
  Aliases,        ///< A `custom_op` returned one of its arguments, and PyTorch noticed.
  Unsupported,    ///< "not implemented", "does not support"...
  IllConditioned,
  Dtypes,
  NeedsMemory,  ///< Of a Meta tensor, as is the next.
  NeedsValues,
  NoMetaKernel,
  OutOfMemory,
  NoVmapRule,        ///< Or another thing that vmap needs and nobody promised.
  Restricted,        ///< "only batch dimension 0 is supported"
  NoFunctionalForm,  ///< Of an operator outside ATen that writes or returns a view.
  CompositeFault,    ///< A transform met a read of a value or of memory, or a write that it cannot follow.
  WritesCaptured,    ///< A traced function wrote a tensor that is not among its arguments.
  Overwritten,       ///< Autograd noticed that a saved tensor had changed.
  GradientShape,     ///< Autograd got a gradient in another shape than its argument's.
  InterpreterLimit,  ///< Triton's interpreter cannot do what the compiler can.
  NoKernel,          ///< For the backend of its arguments.
  NoGpu,             ///< It called into CUDA, or launched a compiled Triton kernel.
  WantsCuda,         ///< It checked that its arguments are on a GPU.
  Devices,
  NoBackwardHere,  ///< The autograd engine cannot start, whatever the graph.
};

bool is_about(const Raised& raised, Topic topic);

/// No argument can be to blame for it.
bool is_broken_code(const Raised& raised);

/// The operator's own author wrote the line that turned the call down.
bool is_on_purpose(const Raised& raised, const OperatorInfo& info);

/// A derivative says that it leaves this case out, which is no fault. A failed check that does not say so is
/// no refusal: the arguments of a derivative come from forward and from autograd, not from the caller.
bool is_refusal(const Raised& raised, const OperatorInfo& info);

/// The first `namespace::name.overload` in its message; empty if there is none.
std::string operator_named_in(const Raised& raised);

}  // namespace opvet
