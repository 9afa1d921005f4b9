// All that the engine can ask of Python. The Python door supplies it; elsewhere the functions are null or do
// nothing.
#pragma once

#include "checker/run/forms.h"
#include "checker/run/transformed.h"

namespace opvet {

/// A trace made an expression of symbolic sizes equal to a number.
struct Pin {
  std::string expression;  ///< `x.size(0)*x.size(1)`
  std::string value;
  bool in_backward = false;
  bool by_parameter = false;  ///< Python passed it to an operator that takes a plain `int` or `float` there.
  Backtrace backtrace;
};

struct TraceRequest {
  std::vector<std::string> names;  ///< Of the inputs.
  Indices differentiated;          ///< If there are any, backward is traced too.
  bool symbolic = true;
  std::vector<Tensors> others;  ///< Inputs of other sizes.
};

struct Trace {
  std::vector<Pin> pins;
  /// For each of the others: the shape of each result, or nothing if a guard of the trace excludes those
  /// sizes.
  std::vector<std::optional<std::vector<Shape>>> shapes;
};

struct Decomposition {
  std::string owner;  ///< `its decomposition`
  Invoke invoke;
  /// It may rely on the state of the compiler that it belongs to, and then raises outside it.
  bool is_a_compilers = false;
};

/// Unless it says otherwise, a function throws what Python raises.
struct Interpreter {
  /// Called in a `catch` block. Nothing if the exception isn't Python's. libtorch's `python_error` has no
  /// text of its own: it leaves the exception pending in the interpreter.
  std::optional<Raised> (*describe_exception)() = [] { return std::optional<Raised>(); };
  /// Drops a pending exception that nobody asked about, which would fail the next call into Python.
  void (*forget_error)() = [] {};
  /// The author's innermost running frame.
  Location (*locate)() = nullptr;
  void (*collect_garbage)() = [] {};

  /// The launches, loads and stores in Triton's interpreter so far.
  std::int64_t (*kernel_steps)() = []() -> std::int64_t { return 0; };

  /// Of the function behind a `custom_op`, which the dispatcher takes to be defined in PyTorch.
  FileLine (*find_definition)(const OperatorInfo& info) = [](const OperatorInfo& /*info*/) {
    return FileLine();
  };
  /// Calls the Python subject that `info` describes.
  Invoke (*find_subject)(const OperatorInfo& info) = nullptr;
  /// Finds `module:function`. It throws InputError.
  Invoke (*find_function)(const OperatorInfo& info, const std::string& name) = nullptr;
  std::vector<Decomposition> (*decompositions)(const OperatorInfo& info) = nullptr;

  /// Runs the subject under FakeTensorMode, on fakes of `arguments`: real values, one for each of the
  /// schema's.
  ResultForms (*infer)(const Subject& subject, const torch::jit::Stack& arguments) = nullptr;
  Trace (*trace)(const TensorFunction& function, const Tensors& inputs,
                 const TraceRequest& request) = nullptr;

  /// A Transform. Unlike libtorch's, it takes writes by operators outside ATen.
  Tensors (*functionalized)(const TensorFunction& function, const Tensors& inputs) = nullptr;
  /// AOTAutograd. Dynamo would find the tensors that a callable captures, but not those that an operator
  /// does.
  Tensors (*compiled)(const TensorFunction& function, const Tensors& inputs, bool may_capture) = nullptr;
};

const Interpreter& interpreter();

/// Call it while no check runs.
void set_interpreter(const Interpreter& python);

}  // namespace opvet
