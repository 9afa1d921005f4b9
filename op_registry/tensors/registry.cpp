#include "op_registry/registry.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <torch/version.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <list>
#include <mutex>
#include <unordered_map>

#include "model/error.h"
#include "model/text.h"
#include "op_registry/tensors/convert.h"
#include "op_registry/tensors/handle.h"

namespace opvet {
namespace {

using c10::DispatchKey;

constexpr auto kListedKeys = std::to_array<DispatchKey>({DispatchKey::CPU,
                                                         DispatchKey::CUDA,
                                                         DispatchKey::MPS,
                                                         DispatchKey::XPU,
                                                         DispatchKey::XLA,
                                                         DispatchKey::Lazy,
                                                         DispatchKey::PrivateUse1,
                                                         DispatchKey::Meta,
                                                         DispatchKey::SparseCPU,
                                                         DispatchKey::SparseCsrCPU,
                                                         DispatchKey::QuantizedCPU,
                                                         DispatchKey::MkldnnCPU,
                                                         DispatchKey::NestedTensorCPU,
                                                         DispatchKey::BackendSelect,
                                                         DispatchKey::CompositeImplicitAutograd,
                                                         DispatchKey::CompositeExplicitAutograd,
                                                         DispatchKey::CompositeExplicitAutogradNonFunctional,
                                                         DispatchKey::ADInplaceOrView,
                                                         DispatchKey::Autograd,
                                                         DispatchKey::AutogradCPU,
                                                         DispatchKey::AutocastCPU,
                                                         DispatchKey::AutocastCUDA});

constexpr auto kTags = std::to_array<std::pair<at::Tag, std::string_view>>({
    {at::Tag::core, "core"},
    {at::Tag::data_dependent_output, "data_dependent_output"},
    {at::Tag::dynamic_output_shape, "dynamic_output_shape"},
    {at::Tag::generated, "generated"},
    {at::Tag::inplace_view, "inplace_view"},
    {at::Tag::maybe_aliasing_or_mutating, "maybe_aliasing_or_mutating"},
    {at::Tag::needs_contiguous_strides, "needs_contiguous_strides"},
    {at::Tag::needs_exact_strides, "needs_exact_strides"},
    {at::Tag::needs_fixed_stride_order, "needs_fixed_stride_order"},
    {at::Tag::nondeterministic_bitwise, "nondeterministic_bitwise"},
    {at::Tag::nondeterministic_seeded, "nondeterministic_seeded"},
    {at::Tag::pointwise, "pointwise"},
    {at::Tag::view_copy, "view_copy"},
});

TypeKind element_kind(const c10::Type& type) {
  switch (type.kind()) {
    case c10::TypeKind::TensorType: return TypeKind::Tensor;
    case c10::TypeKind::IntType:
    case c10::TypeKind::SymIntType: return TypeKind::Int;
    case c10::TypeKind::FloatType:
    case c10::TypeKind::SymFloatType: return TypeKind::Float;
    case c10::TypeKind::ComplexType: return TypeKind::Complex;
    case c10::TypeKind::BoolType:
    case c10::TypeKind::SymBoolType: return TypeKind::Bool;
    case c10::TypeKind::NumberType: return TypeKind::Scalar;
    case c10::TypeKind::StringType: return TypeKind::String;
    case c10::TypeKind::ScalarTypeType: return TypeKind::Dtype;
    case c10::TypeKind::DeviceObjType: return TypeKind::Device;
    case c10::TypeKind::LayoutType: return TypeKind::Layout;
    case c10::TypeKind::MemoryFormatType: return TypeKind::MemoryFormat;
    case c10::TypeKind::GeneratorType: return TypeKind::Generator;
    case c10::TypeKind::AnyType: return TypeKind::Any;
    default: return TypeKind::Other;
  }
}

Type read_type(const c10::Argument& argument) {
  c10::TypePtr inner = argument.real_type();
  const auto peel = [&](c10::TypeKind kind) {
    if (inner->kind() != kind) return false;
    inner = inner->containedType(0);
    return true;
  };
  Type type;
  type.text = inner->str();
  type.optional = peel(c10::TypeKind::OptionalType);
  type.list = peel(c10::TypeKind::ListType);
  type.optional_elements = type.list && peel(c10::TypeKind::OptionalType);
  type.kind = element_kind(*inner);
  type.length = argument.N().value_or(0);
  return type;
}

Parameter read_parameter(const c10::Argument& argument) {
  Parameter parameter{argument.name(), read_type(argument)};
  parameter.keyword_only = argument.kwarg_only();
  if (const auto& fallback = argument.default_value()) {
    try {
      parameter.default_value = from_ivalue(*fallback, parameter.type);
    } catch (const InputError&) {
      parameter.default_value.reset();  // A call cannot say it, so the argument counts as required.
    }
  }
  if (const c10::AliasInfo* alias = argument.alias_info()) {
    parameter.written = alias->isWrite();
    const bool on_elements = alias->beforeSets().empty() && !alias->containedTypes().empty();
    const c10::AliasInfo& named = on_elements ? alias->containedTypes().front() : *alias;
    parameter.written = parameter.written || named.isWrite();
    for (const c10::Symbol& set : named.beforeSets()) parameter.alias_sets.emplace_back(set.toUnqualString());
  }
  return parameter;
}

/// From "registered at file:line".
FileLine read_registration(std::string_view debug) {
  constexpr std::string_view kPrefix = "registered at ";
  const std::size_t colon = debug.rfind(':');
  if (!debug.starts_with(kPrefix) || colon == std::string_view::npos) return {};
  FileLine where{std::string(debug.substr(kPrefix.size(), colon - kPrefix.size()))};
  std::from_chars(debug.data() + colon + 1, debug.data() + debug.size(), where.line);
  return where.file == "/dev/null" ? FileLine{} : where;
}

/// In ATen a keyword-only written argument is always an `out`. Elsewhere its name or the operator's must say
/// so.
bool is_state(const OperatorInfo& info, const Parameter& argument) {
  const auto says_out = [](std::string_view name) {
    return name.starts_with("out") || name.starts_with("result") || name.ends_with("_out");
  };
  return argument.is_out() && !info.is_aten() && !says_out(argument.name) && !says_out(info.overload()) &&
         !info.base_name().ends_with("_out");
}

OperatorInfo read_operator(const c10::OperatorHandle& op) {
  OperatorInfo info;
  info.name = c10::toString(op.operator_name());
  info.schema = c10::toString(op.schema());
  for (const c10::Argument& argument : op.schema().arguments())
    info.arguments.push_back(read_parameter(argument));
  for (Parameter& argument : info.arguments) argument.is_state = is_state(info, argument);
  for (const c10::Argument& result : op.schema().returns()) info.returns.push_back(read_parameter(result));
  for (const auto& [tag, name] : kTags) {
    if (op.hasTag(tag)) info.tags.emplace_back(name);
  }
  for (const DispatchKey key : kListedKeys) {
    if (op.hasKernelForDispatchKey(key)) info.kernels.emplace_back(c10::toString(key));
  }
  info.defined_at = read_registration(op.debug());
  return info;
}

struct Cache {
  std::mutex mutex;
  std::list<OperatorInfo> every_version;
  std::unordered_map<std::string, const OperatorInfo*> current;
  std::vector<std::string> names;
};

Cache& cache() {
  static Cache instance;
  return instance;
}

/// The caller holds the cache's lock.
const std::vector<std::string>& sorted_names() {
  std::vector<std::string>& names = cache().names;
  if (!names.empty()) return names;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (!c10::Dispatcher::singleton().findSchema(name)) continue;
    names.push_back(name.overload_name.empty() ? name.name : name.name + "." + name.overload_name);
  }
  std::ranges::sort(names);
  return names;
}

constinit PythonSubjects python_subjects;

/// Python code runs meanwhile, so the cache is not locked.
const OperatorInfo& get_python_subject(const std::string& name) {
  std::unique_lock lock(cache().mutex);
  if (const auto found = cache().current.find(name); found != cache().current.end()) return *found->second;
  lock.unlock();
  if (python_subjects.describe == nullptr)
    throw InputError(
        fmt::format("'{}' names something in Python: run `python -m opvet --import MODULE`", name));
  OperatorInfo info = python_subjects.describe(name);
  lock.lock();
  return *(cache().current[name] = &cache().every_version.emplace_back(std::move(info)));
}

}  // namespace

void set_python_subjects(const PythonSubjects& subjects) { python_subjects = subjects; }

std::vector<std::string> python_subjects_matching(const std::string& pattern) {
  return python_subjects.matching == nullptr ? std::vector<std::string>() : python_subjects.matching(pattern);
}

std::optional<c10::OperatorHandle> find_handle(std::string_view name) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  return c10::Dispatcher::singleton().findSchema(
      {std::string(name.substr(0, dot)), std::string(name.substr(std::min(dot + 1, name.size())))});
}

std::vector<std::string> operator_names() {
  const std::scoped_lock lock(cache().mutex);
  return sorted_names();
}

std::vector<std::string> overloads_of(std::string_view base_name) {
  const std::scoped_lock lock(cache().mutex);
  const std::vector<std::string>& names = sorted_names();
  // '.' sorts just before '/', and both before any character of a name.
  return {std::ranges::lower_bound(names, base_name),
          std::ranges::lower_bound(names, std::string(base_name) + "/")};
}

const OperatorInfo* find_operator(std::string_view name) {
  if (is_python_name(name)) {
    try {
      return &get_python_subject(std::string(name));
    } catch (const InputError&) {
      return nullptr;
    }
  }
  const std::scoped_lock lock(cache().mutex);
  const std::string key(name);
  if (const auto found = cache().current.find(key); found != cache().current.end()) return found->second;
  const auto op = find_handle(name);
  if (!op) return nullptr;
  return cache().current[key] = &cache().every_version.emplace_back(read_operator(*op));
}

const OperatorInfo& get_operator(std::string_view name) {
  if (is_python_name(name)) return get_python_subject(std::string(name));
  if (const OperatorInfo* info = find_operator(name)) return *info;
  const std::vector<std::string> overloads = overloads_of(name.substr(0, name.find('.')));
  std::string hint = did_you_mean(name, overloads.empty() ? operator_names() : overloads);
  if (!overloads.empty()) {
    if (hint.empty()) hint = fmt::format("; did you mean '{}'?", overloads.front());
    if (overloads.size() > 1) hint += fmt::format(" Its overloads are {}", fmt::join(overloads, ", "));
  }
  if (hint.empty() && !name.starts_with("aten::")) hint = "; is its library loaded?";
  throw InputError(fmt::format("unknown operator '{}'{}", first_line(name), hint));
}

void refresh_operators() {
  const std::scoped_lock lock(cache().mutex);
  cache().current.clear();
  cache().names.clear();
}

const OperatorInfo& reread_operator(std::string_view name) {
  const auto op = find_handle(name);
  const OperatorInfo* known = op ? find_operator(name) : nullptr;
  if (known != nullptr && std::ranges::count(overloads_of(known->base_name()), name) != 0) {
    const OperatorInfo now = read_operator(*op);
    if (std::tie(now.schema, now.kernels, now.tags, now.defined_at) ==
        std::tie(known->schema, known->kernels, known->tags, known->defined_at))
      return *known;
  }
  refresh_operators();
  return get_operator(name);
}

std::string torch_version() { return TORCH_VERSION; }

}  // namespace opvet
