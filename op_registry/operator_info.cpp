#include "op_registry/operator_info.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "model/text.h"
#include "op_registry/word_list.h"

namespace opvet {

bool OperatorInfo::has_tag(std::string_view tag) const { return std::ranges::find(tags, tag) != tags.end(); }
bool OperatorInfo::has_kernel(std::string_view key) const {
  return std::ranges::find(kernels, key) != kernels.end();
}

bool OperatorInfo::is_composite() const {
  return has_kernel("CompositeImplicitAutograd") && !has_kernel("CPU") &&
         !has_kernel("CompositeExplicitAutograd") && !has_kernel("CompositeExplicitAutogradNonFunctional");
}

bool OperatorInfo::runs_on_cpu() const {
  return is_python() || has_kernel("CPU") || has_kernel("CompositeImplicitAutograd") ||
         has_kernel("CompositeExplicitAutograd") || has_kernel("CompositeExplicitAutogradNonFunctional");
}

bool OperatorInfo::needs_device() const {
  const auto has_one_of = [&](std::string_view keys) {
    return std::ranges::any_of(kernels, [&](const std::string& key) { return among(key, keys); });
  };
  return !runs_on_cpu() && !has_one_of("SparseCPU SparseCsrCPU QuantizedCPU MkldnnCPU") &&
         has_one_of("CUDA MPS XPU XLA PrivateUse1");
}

std::string_view OperatorInfo::name_space() const { return namespace_of(name); }
std::string_view OperatorInfo::base_name() const { return base_name_of(name); }
std::string_view OperatorInfo::overload() const {
  return std::string_view(name).substr(std::min(base_name().size() + 1, name.size()));
}

std::optional<std::size_t> OperatorInfo::argument_index(std::string_view argument) const {
  const auto found = std::ranges::find(arguments, argument, &Parameter::name);
  if (found == arguments.end()) return std::nullopt;
  return found - arguments.begin();
}

std::string why_no_cpu_kernel(const OperatorInfo& info) {
  std::string text = fmt::format("has no CPU kernel, only {}", fmt::join(info.kernels, ", "));
  if (is_pytorchs(info) || !info.needs_device()) return text;
  return text + (info.has_kernel("CUDA")
                     ? "; --device cuda checks it on a GPU, and --triton-interpreter checks a "
                       "Triton kernel without one"
                     : "; --device checks it on its device");
}

bool is_pytorchs_file(std::string_view path) {
  return mentions(path, {"-packages/torch/", "/torch/_library/", "/torch/library.py", "/include/torch/"});
}

bool is_pytorchs(const OperatorInfo& info) {
  if (info.is_python()) return false;
  constexpr std::string_view kNamespaces =
      "aten prim prims quantized _quantized quantized_decomposed quantization c10d _c10d_functional "
      "_c10d_functional_autograd c10d_functional _dtensor symm_mem fsdp inductor inductor_prims "
      "_inductor_test debugprims rngprims export profiler mkldnn onednn mkl onnx onnx_symbolic";
  const auto lies_in = [&](std::initializer_list<std::string_view> folders) {
    return std::ranges::any_of(folders, [&](std::string_view folder) {
      return info.defined_at.file.find(folder) != std::string::npos;
    });
  };
  // These define operators for whoever calls them, so the place says nothing.
  if (info.is_aten() || info.defined_at.file.empty() ||
      lies_in({"/torch/_library/", "/torch/library.py", "/torch/_custom_op", "/torch/include/",
               "/include/torch/"}))
    return among(info.name_space(), kNamespaces);
  return lies_in({"-packages/torch/", "/aten/src/ATen/", "/torch/csrc/"});
}

}  // namespace opvet
