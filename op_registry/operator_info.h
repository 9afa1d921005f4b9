// An operator's schema and kernels as plain data, so that calls can be bound and generated without libtorch.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/call.h"

namespace opvet {

enum class TypeKind : std::uint8_t {
  Tensor,
  Int,
  Float,
  Complex,
  Bool,
  Scalar,
  String,
  Dtype,
  Device,
  Layout,
  MemoryFormat,
  Generator,
  Any,    ///< A callable's argument: it takes whatever the call holds.
  Other,  ///< Storages, streams, classes, dictionaries: a call can only leave it out or pass null.
};

struct Type {
  TypeKind kind = TypeKind::Other;  ///< Of the elements, if it is a list.
  bool optional = false;
  bool list = false;
  bool optional_elements = false;
  int length = 0;    ///< The N of `int[N]`, or 0.
  std::string text;  ///< As the schema spells it.
  /// It was inferred from Python code. It guides the guesses, and a call may hold something else.
  bool is_loose = false;

  bool may_hold_tensors() const { return kind == TypeKind::Tensor || is_loose; }
};

/// An argument or a return value.
struct Parameter {
  std::string name;
  Type type;
  std::optional<Value> default_value;
  bool keyword_only = false;
  bool written = false;
  std::vector<std::string> alias_sets;  ///< The `a` of `Tensor(a)` and of `Tensor(a!)[]`.
  /// It is keyword-only and written, yet no `out`: what it holds before the call counts.
  bool is_state = false;
  /// A parameter or a buffer of a Module. It is keyword-only, and its default is what the Module holds.
  bool is_held = false;

  bool is_out() const { return written && keyword_only && !is_state; }
};

struct OperatorInfo {
  std::string name;  ///< Canonical, with the overload.
  std::string schema;
  std::vector<Parameter> arguments;
  std::vector<Parameter> returns;
  std::vector<std::string> tags;     ///< `pointwise`, `core`, `nondeterministic_seeded`...
  std::vector<std::string> kernels;  ///< The dispatch keys with a kernel of its own: `CPU`, `Autograd`...
  FileLine defined_at;
  /// The name of a Python subject in the module that defines it. `name` may be one that re-exports it.
  std::string defined_as;
  std::shared_ptr<const OperatorInfo> without_held;  ///< Null unless an argument is held.

  /// With only the arguments that a caller passes. Calls are generated for this.
  const OperatorInfo& as_called() const { return without_held ? *without_held : *this; }
  /// An `autograd.Function`, a function or a Module. `kernels` says which, and `returns` is empty.
  bool is_python() const { return is_python_name(name); }
  bool has_tag(std::string_view tag) const;
  bool has_kernel(std::string_view key) const;
  /// Its kernel on CPU is built from other operators, above autograd.
  bool is_composite() const;
  /// It has a CPU or composite kernel.
  bool runs_on_cpu() const;
  /// It has a kernel for an accelerator, and none for CPU tensors of any kind.
  bool needs_device() const;
  /// Its tag says that callers must hand it contiguous tensors.
  bool needs_contiguous() const { return has_tag("needs_contiguous_strides"); }
  /// ATen's operators follow PyTorch's conventions, and PyTorch's tools treat them apart.
  bool is_aten() const { return name.starts_with("aten::"); }
  std::string_view name_space() const;  ///< `aten`
  std::string_view base_name() const;   ///< `aten::add`
  std::string_view overload() const;    ///< `Tensor`
  std::optional<std::size_t> argument_index(std::string_view argument) const;
};

/// The only entry in `kernels` of an `autograd.Function`.
inline constexpr std::string_view kFunctionKernel = "autograd.Function";

/// Names its kernels and the flags that would run one.
std::string why_no_cpu_kernel(const OperatorInfo& info);

bool is_pytorchs_file(std::string_view path);

/// ATen's, or one of those that PyTorch defines elsewhere, some only when a module is imported.
bool is_pytorchs(const OperatorInfo& info);

}  // namespace opvet
