#include "checker/run/raised.h"

#include <c10/util/Exception.h>

#include <algorithm>

#include <stdexcept>

#include "checker/run/interpreter.h"
#include "model/text.h"

namespace opvet {
namespace {

using Manner = Raised::Manner;
using Words = std::vector<std::string_view>;

/// ATen sends devices that it doesn't know to operators that exist only to be overridden.
constexpr std::string_view kStub = "_overrideable not implemented";

/// An exception is about a topic if it has one of the types, or one of the phrases and none of the
/// exceptions.
struct Signs {
  Topic topic;
  Words types;
  Words phrases;
  Words unless;
};

const std::vector<Signs>& signs() {
  static const std::vector<Signs> kSigns = {
      {Topic::Typo, {"NameError"}, {"'tensor' object has no attribute", "' has no attribute"}},
      {Topic::Misfit,
       {},
       {"positional argument but", "positional arguments but", "required positional argument",
        "unable to cast", "is not an instance of 'sequence'", "to return none but it returned"},
       // From within Python, these are about the arguments of an operator that the kernel calls.
       {"runtimeerror: "}},
      {Topic::UsesNone, {}, {"'nonetype'", "not nonetype"}},
      {Topic::Bug,
       {"NameError", "UnboundLocalError", "AttributeError", "RecursionError"},
       {"internal assert failed", "unexpected keyword argument"}},
      {Topic::NoFormula, {}, {"no autograd formula"}},
      {Topic::NoDerivative,
       {},
       {"no autograd formula", "derivative for ", "the derivative of ", "trying to use forward ad with",
        "you must implement", "jvp is not", "once_differentiable", "support automatic differentiation",
        "is not differentiable with respect to"}},
      {Topic::NeedsBackward, {}, {"incompatible with .grad()", "not compatible with .grad()"}},
      {Topic::Aliases, {}, {"may not alias any inputs"}},
      {Topic::Unsupported,
       {"NotImplementedError"},
       {"not implemented", "only implemented", "not yet", "not support", "n't support", "unsupported",
        "only support", "not available", "not differentiable", "non-differentiable", "cannot differentiate",
        "no gradient", "no derivative", "no backward", "inference"},
       // PyTorch's words for a formula that gave nonsense, which happen to read like a refusal.
       {"trying to set a forward gradient", "unsupported operation:"}},
      {Topic::IllConditioned,
       {"_LinAlgError", "LinAlgError"},
       {"singular", "positive-definite", "converge", "ill-conditioned", "ill-defined"}},
      {Topic::Dtypes,
       {},
       {"dtype", " type", "_type", "scalartype", "float", "double", "half", "long", "bool"}},
      {Topic::NeedsMemory, {}, {"cannot access data pointer"}},
      {Topic::NeedsValues,
       {"GuardOnDataDependentSymNode", "DataDependentOutputException", "DynamicOutputShapeException"},
       {"cannot be called on meta", "copy out of meta", "data-dependent", "data dependent",
        "data-independent", "get_ctx", "on the cpu", "on cpu", "cpu int64 tensor", "cpu tensor",
        "meta tensor without output_size", "convert meta"},
       {"no fake impl", "run this operator with meta", "meta' backend"}},
      {Topic::NoMetaKernel,
       {"UnsupportedOperatorException"},
       {"run this operator with meta", "meta' backend", "no fake impl", "unsupported device type",
        "find the fake impl", "abstract impl", "_overrideable not implemented"}},
      {Topic::OutOfMemory,
       {"MemoryError", "OutOfMemoryError"},
       {"cannot allocate", "can't allocate", "bad_alloc"}},
      {Topic::NoVmapRule,
       {},
       {"batching rule not implemented", "with functorch transforms", "does not have vmap support",
        "random operation", "randomness", " nyi", "nyi:", "when vmap-ing", "vmapping over",
        "got a batched tensor as input"}},
      {Topic::Restricted, {}, {"is supported", "are supported"}},
      {Topic::CompositeFault,
       {"GuardOnDataDependentSymNode", "DataDependentOutputException"},
       {".item()", "aten::item", "_local_scalar_dense", "is_nonzero", "aten::equal", "aten::allclose",
        "data-dependent", "data pointer", "access storage", "is not possible because there exists",
        "on out= or view ops", "resize_", "aten::set_"}},
      {Topic::NoFunctionalForm, {}, {"custom (non-aten) operator whose output has alias"}},
      {Topic::WritesCaptured, {}, {"mutating a non-functional tensor"}},
      {Topic::Overwritten, {}, {"modified by an inplace operation"}},
      {Topic::GradientShape, {}, {"expected shape compatible with"}},
      {Topic::InterpreterLimit, {"InterpreterLimit"}},
      {Topic::NoKernel,
       {},
       {"with arguments from the '", "does not have a kernel registered for"},
       {"'meta' backend"}},
      {Topic::NoGpu,
       {},
       {"0 active drivers", "no nvidia driver", "not compiled with cuda", "no cuda gpus", "libcuda.so",
        "has a branch for cuda", "cannot be accessed from triton", "expected a cuda device",
        "not linked with support for cuda"}},
      {Topic::WantsCuda,
       {},
       {"is_cuda", "cuda tensor", "on cuda", "on a cuda", "on the gpu", "on gpu", "on a gpu", "gpu tensor",
        "== \"cuda\"", "== 'cuda'", "requires cuda", "only supports cuda"}},
      {Topic::Devices, {}, {"device", "cpu", "backend", "numpy"}},
      {Topic::NoBackwardHere, {}, {"fork-based multiprocessing", "privateuse1hooksinterface"}},
  };
  return kSigns;
}

/// A c10::Error's backtrace starts "Exception raised from FUNCTION at FILE:LINE".
bool began_in_pytorch(const c10::Error& error) {
  if (!error.backtrace()) return true;
  const std::string_view text = error.backtrace()->get();
  return mentions(
      text.substr(0, text.find('\n')),
      {"aten/src/aten/", "/torch/csrc/", "/c10/", "/include/aten/", "/include/torch/", "/torch/headeronly/"});
}

Raised describe_native() {
  try {
    throw;
  } catch (const c10::Error& error) {
    Raised raised{.type = "c10::Error",
                  .text = error.what_without_backtrace(),
                  .manner = Manner::Check,
                  .in_pytorch = began_in_pytorch(error)};
    if (dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr) raised.type = "NotImplementedError";
    if (const Backtrace* backtrace = backtrace_of(error)) raised.backtrace = *backtrace;
    return raised;
  } catch (const std::runtime_error& error) {
    return {.type = "std::runtime_error", .text = error.what(), .manner = Manner::Check};
  } catch (const std::invalid_argument& error) {
    return {.type = "std::invalid_argument", .text = error.what(), .manner = Manner::Check};
  } catch (const std::exception& error) {
    return {.type = "std::exception", .text = error.what()};
  } catch (...) {
    return {.type = "unknown", .text = "an exception that is not a std::exception"};
  }
}

}  // namespace

Raised describe_exception() {
  std::optional<Raised> from_script = interpreter().describe_exception();
  Raised raised = from_script ? *std::move(from_script) : describe_native();
  raised.message = first_line(raised.text);
  return raised;
}

bool is_about(const Raised& raised, Topic topic) {
  if (topic == Topic::Bug && (is_broken_code(raised) || is_about(raised, Topic::UsesNone))) return true;
  // An author's own message may quote the language's words.
  if ((topic == Topic::Typo || topic == Topic::UsesNone) && raised.manner != Manner::Accident) return false;
  if (topic == Topic::Misfit && raised.manner == Manner::Statement) return false;
  const Signs& row = *std::ranges::find(signs(), topic, &Signs::topic);
  return std::ranges::count(row.types, raised.type) != 0 ||
         (mentions(raised.text, row.phrases) && !mentions(raised.text, row.unless));
}

std::string operator_named_in(const Raised& raised) {
  const std::string_view error = raised.message;
  if (const std::size_t stub = error.find(kStub); stub != std::string_view::npos) {
    const std::size_t start = error.rfind(' ', stub) + 1;
    return "aten::" + std::string(error.substr(start, error.find(' ', stub) - start));
  }
  const std::size_t colons = error.find("::");
  if (colons == std::string_view::npos) return {};
  constexpr std::string_view kDelimiters = " '\"(<>),:;";
  const std::size_t start = error.find_last_of(kDelimiters, colons - 1) + 1;
  const std::string_view name = error.substr(start, error.find_first_of(kDelimiters, colons + 2) - start);
  return std::string(name.substr(0, name.find_last_not_of('.') + 1));
}

bool is_broken_code(const Raised& raised) {
  return is_about(raised, Topic::Typo) || is_about(raised, Topic::Misfit);
}

bool is_on_purpose(const Raised& raised, const OperatorInfo& info) {
  if (raised.manner == Manner::Statement && !raised.in_pytorch) return true;
  return raised.manner != Manner::Accident && !is_about(raised, Topic::Bug) &&
         (!raised.in_pytorch || is_pytorchs(info));
}

bool is_refusal(const Raised& raised, const OperatorInfo& info) {
  if (raised.manner == Manner::Accident) return false;
  if (is_about(raised, Topic::NoDerivative) || is_about(raised, Topic::NeedsBackward) ||
      (raised.in_pytorch && is_about(raised, Topic::IllConditioned)))
    return true;
  return is_on_purpose(raised, info) &&
         ((raised.manner == Manner::Statement && !raised.in_pytorch) || is_about(raised, Topic::Unsupported));
}

}  // namespace opvet
