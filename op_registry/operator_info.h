// An operator's schema and kernels as plain data, so that calls can be bound and generated without libtorch.
#pragma once

#include <cstdint>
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

  bool has_tag(std::string_view tag) const;
  bool has_kernel(std::string_view key) const;
  /// Its kernel on CPU is built from other operators, above autograd.
  bool is_composite() const;
  /// It has a CPU or composite kernel.
  bool runs_on_cpu() const;
  bool takes_tensor() const;
  /// Its tag says that callers must hand it contiguous tensors.
  bool needs_contiguous() const { return has_tag("needs_contiguous_strides"); }
  /// ATen's operators follow PyTorch's conventions, and PyTorch's tools treat them apart.
  bool is_aten() const { return name.starts_with("aten::"); }
  std::string_view name_space() const;  ///< `aten`
  std::string_view base_name() const;   ///< `aten::add`
  std::string_view overload() const;    ///< `Tensor`
  std::optional<std::size_t> argument_index(std::string_view argument) const;
};

/// ATen's, or one of those that PyTorch defines elsewhere, some only when a module is imported.
bool is_pytorchs(const OperatorInfo& info);

}  // namespace opvet
