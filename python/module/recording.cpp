// Recording listens where the profiler does, so it sees every thread and changes no call.
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "assertions/in_process.h"
#include "model/call_codec.h"
#include "model/call_json.h"
#include "model/error.h"
#include "model/limits.h"
#include "model/pattern.h"
#include "op_registry/registry.h"
#include "op_registry/tensors/convert.h"
#include "op_registry/tensors/handle.h"
#include "op_registry/word_list.h"
#include "python/module/module.h"
#include "reports/output_file.h"
#include "subclass_wrapper/tensor_walk.h"

namespace opvet {
namespace {

struct Limits {
  std::int64_t calls = 0;     ///< Of one operator.
  std::int64_t elements = 0;  ///< Of one call.
  std::size_t bytes = 0;      ///< Of the file.
};

/// Under no_grad, and below autograd, a mark would ask the operator for a derivative that nobody wanted.
void drop_idle_marks(Value& value) {
  if (c10::GradMode::is_enabled() &&
      !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutogradFunctionality))
    return;
  for_each_tensor(value, [](TensorValue& tensor) { tensor.requires_grad = false; });
}

/// A call without its tensors' values and offsets.
struct Form {
  Form(const OperatorInfo& info, c10::ArrayRef<c10::IValue> inputs)
      : call{.op = info.name, .context = current_context()} {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for_each_tensor_in(inputs[i], [](const at::Tensor& tensor, int /*element*/) {
        if (tensor.defined() && (is_subclass(tensor) || tensor.is_meta())) throw InputError("no data");
      });
      if (inputs[i].isGenerator()) continue;
      Value& value =
          call.args.emplace_back(from_ivalue(inputs[i], info.arguments.at(i).type, /*with_data=*/false));
      drop_idle_marks(value);
      for_each_tensor(value, [&](TensorValue& tensor) {
        elements += element_count(tensor.shape);
        extent += storage_extent(tensor);
        tensor.offset = 0;
      });
    }
  }

  Call call;
  std::int64_t elements = 0;
  std::int64_t extent = 0;
};

class Recorder {
 public:
  Recorder(std::string path, std::vector<std::string> patterns, bool by_value, Limits limits)
      : path_(std::move(path)), patterns_(std::move(patterns)), by_value_(by_value), limits_(limits) {
    try_output_path(path_);
  }

  /// Whether the operator is one of those chosen.
  bool observe(const std::string& op, c10::ArrayRef<c10::IValue> inputs,
               const OperatorInfo* python_subject = nullptr) {
    const auto [entry, added] = operators_.try_emplace(op);
    Seen& seen = entry->second;
    try {
      if (added) seen.info = python_subject != nullptr ? python_subject : chosen(op);
      if (seen.info != nullptr) record(seen, inputs);
      // A library may define an operator in one of PyTorch's smaller namespaces.
      if (added && seen.info == nullptr && patterns_.empty() &&
          !among(namespace_of(op), "aten prim prims profiler"))
        ++skipped_["were of " + op + ", which was taken for PyTorch's; a pattern can name it"];
    } catch (const std::exception&) {
      skip_undescribable();
    }
    return seen.info != nullptr;
  }

  void skip_undescribable() { ++skipped_["had arguments that a calls file cannot hold"]; }

  /// Writes the file, unless that would replace one with nothing. Returns the number of calls in it, and of
  /// those left out for each reason.
  std::pair<std::int64_t, std::map<std::string, std::int64_t>> save() const {
    if (!text_.empty() || !std::filesystem::exists(path_)) write_atomically(path_, text_);
    return {std::ranges::count(text_, '\n'), skipped_};
  }

 private:
  struct Seen {
    const OperatorInfo* info = nullptr;
    std::set<std::uint64_t> hashes;
  };

  const OperatorInfo* chosen(const std::string& op) const {
    if (!patterns_.empty() &&
        std::ranges::none_of(patterns_, [&](const std::string& pattern) { return matches(pattern, op); }))
      return nullptr;
    const OperatorInfo& info = reread_operator(op);
    return patterns_.empty() && is_pytorchs(info) ? nullptr : &info;
  }

  void record(Seen& seen, c10::ArrayRef<c10::IValue> inputs) {
    const Form form(*seen.info, inputs);
    if (!by_value_ && seen.hashes.contains(hash_of(form.call))) return;
    if (form.elements > limits_.elements || form.extent > kMaxElements) {
      ++skipped_["were over max_elements"];
      return;
    }
    Call call = call_from_arguments(*seen.info, {inputs.vec()});
    call.context = form.call.context;
    for (Value& value : call.args) drop_idle_marks(value);
    for (auto& [name, value] : call.kwargs) drop_idle_marks(value);
    const std::uint64_t hash = hash_of(by_value_ ? call : form.call);
    if (seen.hashes.contains(hash)) return;
    if (std::ssize(seen.hashes) >= limits_.calls) {
      ++skipped_["were over max_calls"];
      return;
    }
    const std::string line = to_line(call) + "\n";
    if (text_.size() + line.size() > limits_.bytes) {
      ++skipped_["were over max_bytes"];
      return;
    }
    seen.hashes.insert(hash);
    text_ += line;
  }

  std::string path_;
  std::vector<std::string> patterns_;
  bool by_value_;
  Limits limits_;
  std::map<std::string, Seen> operators_;
  std::map<std::string, std::int64_t> skipped_;
  std::string text_;
};

// A RecordFunction callback carries no state, so these are global.
std::mutex recorders_mutex;
std::vector<std::shared_ptr<Recorder>> recorders;
at::CallbackHandle callback = 0;
thread_local std::multiset<std::string> running;

/// An autograd or autocast kernel calls its own operator again, and that is no new call.
class Running final : public at::ObserverContext {
 public:
  explicit Running(std::string op) : op_(std::move(op)) { running.insert(op_); }
  ~Running() override { running.erase(op_); }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;

 private:
  std::string op_;
};

std::unique_ptr<at::ObserverContext> on_call(const at::RecordFunction& call) {
  const auto name = call.operator_name();
  if (!name || is_checking()) return nullptr;
  const std::string op = name->overload_name.empty() ? name->name : name->name + "." + name->overload_name;
  if (running.contains(op)) return nullptr;
  // Copying a sparse or a device's tensor dispatches, which no observer or mode should see.
  const at::DisableRecordFunctionGuard unobserved;
  const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::python_ks);
  const std::scoped_lock lock(recorders_mutex);
  const c10::ArrayRef<c10::IValue> inputs(call.inputs().data(), call.inputs().size());
  bool chosen = false;
  for (const auto& recorder : recorders) chosen = recorder->observe(op, inputs) || chosen;
  return chosen ? std::make_unique<Running>(op) : nullptr;
}

std::shared_ptr<Recorder> start(const std::string& path, const std::vector<std::string>& patterns,
                                bool by_value, std::int64_t calls, std::int64_t elements, std::size_t bytes) {
  refresh_operators();  // A Python subject may have been defined anew.
  auto recorder = std::make_shared<Recorder>(path, patterns, by_value, Limits{calls, elements, bytes});
  const std::scoped_lock lock(recorders_mutex);
  if (recorders.empty())
    callback = at::addGlobalCallback(
        at::RecordFunctionCallback(on_call).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  return recorders.emplace_back(std::move(recorder));
}

/// A call of a Python subject, with a value for each argument that its caller can pass.
void observe_python(const std::shared_ptr<Recorder>& recorder, const std::string& name,
                    const py::list& values) {
  if (is_checking()) return;
  const std::vector<c10::IValue> inputs = to_stack(values);
  // Describing it takes the GIL, which must not be waited for under the lock.
  const py::gil_scoped_release engine;
  const OperatorInfo& info = get_operator(name);
  const at::DisableRecordFunctionGuard unobserved;
  const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::python_ks);
  const std::scoped_lock lock(recorders_mutex);
  recorder->observe(name, inputs, &info.as_called());
}

void skip_python(const std::shared_ptr<Recorder>& recorder) {
  const std::scoped_lock lock(recorders_mutex);
  recorder->skip_undescribable();
}

auto stop(const std::shared_ptr<Recorder>& recorder) {
  const std::scoped_lock lock(recorders_mutex);
  if (std::erase(recorders, recorder) != 0 && recorders.empty()) at::removeCallback(callback);
  return recorder->save();
}

}  // namespace

void bind_recording(py::module_& module) {
  using WithoutGil = py::call_guard<py::gil_scoped_release>;
  py::class_<Recorder, std::shared_ptr<Recorder>>(module, "Recorder", py::module_local())
      .def("observe", observe_python)
      .def("skip", skip_python, WithoutGil())
      .def("stop", stop, WithoutGil());
  module.def("start_recording", start, WithoutGil());
}

}  // namespace opvet
