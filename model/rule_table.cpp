#include <algorithm>
#include <array>

#include "model/rules.h"

namespace opvet {
namespace {

using enum Symptom;

constexpr Severity kError = Severity::Error;
constexpr Severity kWarning = Severity::Warning;
constexpr Severity kNote = Severity::Note;

constexpr auto kRules = std::to_array<RuleInfo>({
    {Rule::CompositeItem, "composite/item", kError, Raises, "A wrapped tensor's value is read, as by item().",
     "Under vmap a tensor has one value for each batch element, and under tracing it has none yet. The read "
     "fails, or bakes one value into the graph.",
     "keep the value in a tensor (at::where, tensor arithmetic), or take it as a number in the schema",
     "keep the value in a tensor (torch.where, tensor arithmetic), or take it as a number"},
    {Rule::CompositeData, "composite/data", kError, Raises,
     "A wrapped tensor's memory is touched directly: data_ptr, accessors, numpy().",
     "Batched, fake and distributed tensors have no memory of their own at that address. The access throws, "
     "crashes or reads the wrong data.",
     "use ATen operators, or move the raw loop into an operator of its own that is registered for CPU",
     "use PyTorch operators, or move what needs the memory into a torch.library.custom_op"},
    {Rule::CompositeResize, "composite/resize", kError, Raises,
     "resize_ or an equivalent is applied to a wrapped tensor.",
     "A subclass fixes its shape when it is made, and functional tracing cannot follow a change of it.",
     "allocate with the final shape, or call the functional form instead of the out= form"},
    {Rule::CompositeSet, "composite/set", kError, Raises,
     "set_ is applied to a wrapped tensor, or points another at one.",
     "set_ swaps a tensor's memory, which a subclass does not own, and it has no derivative.",
     "assign the variable instead, or use a view such as as_strided"},
    {Rule::CompositeWrite, "composite/write", kError, Raises,
     "A wrapped tensor is written into a plain one: in place, through out=, or within a list.",
     "The plain tensor cannot hold what the subclass carries, such as a batch dimension. vmap raises, and "
     "other "
     "subclasses silently lose their state.",
     "compute out of place, or allocate from the wrapped tensor with new_zeros(...) if no other can be "
     "wrapped"},
    {Rule::CompositeMetadata, "composite/metadata", kError, Metadata,
     "A size, stride, offset, dtype or device changed behind the dispatcher.",
     "Only the outer tensor changes, so a subclass and the tensor that it holds no longer agree.",
     "use a dispatched view (view, as_strided, transpose) instead of changing the TensorImpl",
     "use a view (view, as_strided, transpose) instead of assigning to .data"},
    {Rule::CompositeResult, "composite/result", kError, WrongValues,
     "A wrapped run's outputs, gradients or tangents differ from the plain run's, or only the wrapped run "
     "raises.",
     "The operator gives another answer under vmap, torch.compile or a subclass than it does in eager mode.",
     "make the branch for subclasses (isTensorSubclassLike) compute what the plain branch does",
     "make the branch for tensor subclasses compute what the plain branch does"},
    {Rule::CompositeBranch, "composite/branch", kNote, Harmless,
     "Control flow may depend on values, through equal or allclose.",
     "PyTorch tolerates this, but vmap and tracers cannot follow such a branch.",
     "select with at::where, or skip the test when a tensor is a subclass",
     "select with torch.where, or skip the test when a tensor is a subclass"},
    {Rule::DtypeMeta, "dtype/meta", kError, Metadata,
     "The Meta or fake kernel infers another dtype than the real kernel returns.",
     "torch.compile and export plan memory and pick kernels from the inferred dtype, so compiled code "
     "differs "
     "from eager code.",
     "compute the result's dtype in one function that both kernels call"},
    {Rule::DtypeDeclared, "dtype/declared", kError, Metadata,
     "The result breaks the dtype rule in the operator's spec.",
     "Frameworks and backends that rely on the declared rule will expect the wrong dtype.",
     "correct the kernel or the rule; if the difference is intended, waive it with a reason"},
    {Rule::DtypePromotion, "dtype/promotion", kWarning, Metadata,
     "A pointwise operator fits none of PyTorch's promotion kinds, or its functional, in-place and out= "
     "forms disagree.",
     "Users and compilers expect mixed dtypes to promote in the usual way.",
     "take the result's dtype from at::result_type or from TensorIterator",
     "take the result's dtype from torch.result_type"},
    {Rule::DtypeAutocast, "dtype/autocast", kError, Raises,
     "A call that works fails under autocast, or autocast changes a non-floating output's dtype.",
     "A model that uses the operator breaks as soon as mixed precision is turned on.",
     "register an Autocast kernel that casts the floating arguments to one dtype and turns autocast off "
     "inside",
     "call torch.library.register_autocast; on a Function, use torch.amp.custom_fwd and custom_bwd"},
    {Rule::DtypeAutocastInput, "dtype/autocast-input", kWarning, LoudlyLacks,
     "Under autocast an operator outside ATen rejects a low-precision first argument.",
     "Under autocast an earlier operator, such as a convolution, hands it exactly that.",
     "register an Autocast kernel that casts to a dtype that the kernel supports",
     "call torch.library.register_autocast with a dtype that the kernel supports; on a Function, use "
     "torch.amp.custom_fwd(cast_inputs=...)"},
    {Rule::DtypeGrad, "dtype/grad", kError, Metadata,
     "A tangent's dtype is not its primal's, or a derivative raises on dtypes that forward accepted.",
     "Training fails in the backward pass, far from the call that mixed the dtypes.",
     "cast in the derivative as forward does, or reject the mix in forward"},
    {Rule::DtypeBackend, "dtype/backend", kError, Metadata, "The backend's dtype is not CPU's.",
     "The same program gives other dtypes, and so other values, on that backend.",
     "make the backend's shape inference and kernel follow CPU"},
    {Rule::MetaShape, "meta/shape", kError, Metadata,
     "The inferred or declared shape or output count is not the real one.",
     "Compiled code allocates and indexes by the inferred shape.",
     "compute the result's shape in one function that both kernels call"},
    {Rule::MetaStrides, "meta/strides", kError, Metadata, "The inferred strides differ where it matters.",
     "Compiled code reads the result with the inferred strides, and Inductor asserts on them.",
     "give the inferred result the memory format that the real kernel returns"},
    {Rule::MetaMissing, "meta/missing", kWarning, Raises, "Nothing can infer the outputs.",
     "torch.compile and export cannot trace through the operator.",
     "register a Meta kernel, or a fake kernel with torch.library.register_fake",
     "register a fake kernel with torch.library.register_fake"},
    {Rule::MetaAccepts, "meta/accepts", kNote, Harmless,
     "Meta accepts what the real kernel rejects, or refuses on purpose what it accepts.",
     "A program traces and then fails when it runs, or runs and cannot be traced.",
     "check the arguments in one function that both kernels call"},
    {Rule::MetaRaises, "meta/raises", kError, Raises,
     "The Meta or fake kernel raises by accident, or reads a value, on a call that the real kernel accepts.",
     "The call works in eager mode, and torch.compile and export fail on it.",
     "take the real kernel's arguments and use only their metadata; for a size that depends on the data, ask "
     "torch.library.get_ctx().new_dynamic_size()"},
    {Rule::BackendResult, "backend/result", kError, WrongValues,
     "The backend's shapes, values or gradients are not CPU's.",
     "The same program gives other results on that backend.",
     "correct the backend's kernel, or state a wider tolerance in the operator's spec"},
    {Rule::ValuesReference, "values/reference", kError, WrongValues,
     "Outputs, written arguments or gradients differ from the reference's by more than rounding.",
     "The kernel does not compute what its author says that it does.",
     "correct the kernel or the reference; if the kernel approximates on purpose, state a tolerance in its "
     "spec"},
    {Rule::ValuesPrecision, "values/precision", kError, WrongValues,
     "In a lower precision, or under autocast, results or gradients are far from the operator's own in a "
     "higher one.",
     "A model that was tested in one dtype silently computes something else in another.",
     "accumulate and compute positions in a wider dtype, subtract the maximum before exp or the mean before "
     "squaring, or reject the dtype"},
    {Rule::ValuesPosition, "values/position", kError, WrongValues,
     "A pointwise operator gives equal elements different results.",
     "The result depends on the tensor's size and on the CPU, as when a vector body and its tail disagree.",
     "compute the same in the vector body and in the tail, or drop the pointwise tag"},
    {Rule::ValuesChanged, "values/changed", kError, WrongValues,
     "Results on a call that the baseline keeps differ from those that it recorded.",
     "Whoever relies on the operator gets other numbers than before.",
     "if the change is meant, accept it with --update-baseline"},
    {Rule::AutogradMissing, "autograd/missing", kError, SilentlyLacks,
     "An output requires grad, yet no derivative is registered.",
     "Backward passes through the operator without an error, and the gradient is lost.",
     "register an Autograd kernel; for an operator without a derivative, autogradNotImplementedFallback()",
     "register a backward with torch.library.register_autograd; if there is none, define the operator with "
     "torch.library.custom_op, whose backward raises"},
    {Rule::AutogradWrong, "autograd/wrong", kError, WrongValues,
     "A gradient or tangent disagrees with finite differences, or a formula leaves out one that is due.",
     "Training follows the wrong direction, and nothing says so.",
     "correct the formula. If it is off on purpose, as after a detach(), waive this finding in a spec; if no "
     "gradient is due, list the argument there as not_differentiable"},
    {Rule::AutogradSecond, "autograd/second", kError, WrongValues,
     "A second derivative is wrong, is silently zero, or raises by accident.",
     "Gradient penalties, Hessians and meta-learning get wrong numbers, and nothing says so.",
     "compute backward with differentiable operators from saved inputs or outputs, or mark it "
     "once_differentiable"},
    {Rule::AutogradNoTangent, "autograd/no-tangent", kNote, SilentlyLacks,
     "There is no forward formula, and forward AD silently gives no tangent.",
     "jvp and jacfwd treat the operator's result as a constant.",
     "add a forward formula (jvp), or raise when an input has a tangent"},
    {Rule::AutogradRaises, "autograd/raises", kError, Raises,
     "A registered derivative raises on a call that forward accepted.",
     "The failure comes in the backward pass, far from the call that caused it.",
     "handle the case in the derivative, or reject it in forward"},
    {Rule::AutogradMutation, "autograd/mutation", kError, WrongValues,
     "Backward writes an incoming gradient, a saved tensor or an input.",
     "Another branch of the graph may get the same gradient, the caller still holds its tensors, and a "
     "second "
     "backward pass reads the saved ones again.",
     "write the gradient into a new tensor, or clone before using one as scratch space"},
    {Rule::SchemaMutation, "schema/mutation", kError, WrongValues,
     "An argument changes without the schema saying so.",
     "Autograd and compilers trust the schema: they reuse, reorder or drop the call, and saved tensors go "
     "stale.",
     "clone the argument first, or declare the write as Tensor(a!)",
     "clone the argument first, or declare the write: in mutates_args, as Tensor(a!) in a schema, or with "
     "ctx.mark_dirty"},
    {Rule::SchemaAlias, "schema/alias", kError, WrongValues,
     "An output aliases an input or another output without the schema saying so.",
     "A later in-place write to one silently changes the other.",
     "return a clone, or declare the view as Tensor(a)"},
    {Rule::SchemaVersion, "schema/version", kError, WrongValues,
     "A write leaves the argument's version counter as it was.",
     "If the tensor was saved for a backward pass, autograd silently uses the new values instead of raising.",
     "after the write, call torch::autograd::impl::bump_version(t)",
     "after the write, call torch.autograd.graph.increment_version(t)"},
    {Rule::SchemaUnusedWrite, "schema/unused-write", kWarning, Misleads,
     "No call writes an argument that the schema says is written.",
     "torch.compile copies the argument and writes it back, and autograd refuses a leaf there.",
     "drop the (a!) from the schema, or the name from mutates_args; or give a call that writes it"},
    {Rule::SchemaOverlap, "schema/overlap", kWarning, WrongValues,
     "Arguments that share memory are accepted, and give other results than copies do.",
     "A caller who passes an input as the output too, to save memory, silently gets wrong values.",
     "reject arguments that share memory, or compute into a temporary and copy"},
    {Rule::LayoutStrided, "layout/strided", kError, WrongValues,
     "Results depend on the strides, offset or conj/neg bit of an input, an out or an incoming gradient, or "
     "backward raises on them.",
     "The same numbers give other results once they are transposed or sliced, and y.sum().backward() hands "
     "backward an "
     "expanded gradient.",
     "compare both calls with a reference, as either may be the wrong one; most often the mend is to call "
     "contiguous() before using the data pointer, or to index by the strides"},
    {Rule::LayoutUninitialized, "layout/uninitialized", kError, WrongValues,
     "Results depend on uninitialised memory.",
     "The values change from run to run, and are often right in small tests by luck.",
     "allocate with zeros, or write every element"},
    {Rule::LayoutBounds, "layout/bounds", kError, WrongValues,
     "Results depend on memory outside the arguments, or an interpreted Triton kernel reaches outside a "
     "tensor.",
     "A read makes the values change with whatever lies beside a tensor, a write damages another tensor, and "
     "either may crash.",
     "mask the loads and stores of the last block, or check the sizes of the arguments against each other"},
    {Rule::TransformVmap, "transform/vmap", kError, WrongValues,
     "Under vmap, or with batched gradients or tangents, it differs from a loop, or raises.",
     "vmap, jacrev, jacfwd and per-sample gradients give wrong numbers, or cannot be used.",
     "in a vmap rule, move each batch dimension to where the kernel expects it, and allow for arguments that "
     "have none; in a formula or a composite, compute out of place and without .data"},
    {Rule::TransformFunctionalize, "transform/functionalize", kError, WrongValues,
     "Under functionalization it differs from eager, or raises.",
     "torch.compile and export replace each write and view with a functional form, and then compute "
     "something "
     "else.",
     "write only declared arguments, and return neither them nor views of them from a kernel"},
    {Rule::TransformSymbolic, "transform/symbolic", kError, Metadata,
     "With symbolic sizes the fake kernel or a formula raises, is wrong at other sizes, or pins a size that "
     "the "
     "real kernel leaves free.",
     "torch.compile fails as soon as a size varies, or compiles anew for each one, and export cannot keep "
     "the "
     "size dynamic.",
     "use sym_size and the _symint functions, and SymInt in the schema",
     "do plain arithmetic on sizes, without int(), len(), range() or a cache; in a schema, use SymInt"},
    {Rule::TransformCompile, "transform/compile", kError, WrongValues,
     "Under AOTAutograd outputs or gradients differ from eager, or it raises.",
     "A model that uses the operator computes something else under torch.compile, or cannot be compiled.",
     "keep what reads values or memory inside operators that have fake kernels, in backward too"},
    {Rule::TransformDecomposition, "transform/decomposition", kError, WrongValues,
     "Its registered decomposition differs from its kernel, in dtype, shape or values.",
     "Compiled and exported programs run the decomposition, and eager ones the kernel.",
     "correct whichever of the two is wrong"},
    {Rule::StateNondeterministic, "state/nondeterministic", kError, WrongValues,
     "Identical executions differ by more than rounding, and nothing declares it.",
     "It is the mark of a race. If the operator is random on purpose, a compiler may merge two calls of it, "
     "or "
     "run it again for backward.",
     "synchronise the threads; if it is random on purpose, tag it nondeterministic_seeded or say so in a "
     "spec"},
    {Rule::StateHistory, "state/history", kError, WrongValues,
     "A result depends on earlier calls, or a later call changes an earlier result.",
     "One call alone is right, so tests pass, and a model that makes two gets wrong numbers.",
     "return new tensors, keep what backward needs in its context, and key a cache by all that its contents "
     "depend on; an address is not enough"},
    {Rule::StateGlobal, "state/global", kError, WrongValues,
     "It leaves the process changed: a reseeded generator, grad mode, the default dtype.",
     "Unrelated code that runs afterwards repeats its random numbers, loses its gradients or changes "
     "precision.",
     "put back the caller's value, through a guard or a context manager; to seed, use a generator of its "
     "own"},
    {Rule::StateLeak, "state/leak", kError, Crash,
     "Tensor memory grows with every call, once all results are dropped.",
     "A training run or a server runs out of memory after hours.",
     "save outputs with save_for_backward, as they are and not as views; keep a cache to 1,024 entries"},
    {Rule::RuntimeCrash, "runtime/crash", kError, Crash, "The operator kills its process.",
     "No exception is raised, so the caller cannot recover, and memory may be corrupt.",
     "check the arguments with TORCH_CHECK before using them",
     "check the arguments with torch._check before compiled code uses them"},
    {Rule::RuntimeTimeout, "runtime/timeout", kError, Crash, "The operator hangs its process.",
     "A loop or a wait never ends on this input.",
     "bound the loop or check the arguments; if the call is only slow, raise --timeout"},
    {Rule::RuntimeRejects, "runtime/rejects", kError, Raises,
     "The operator raises by accident, or refuses a call that a spec, a calls file or the baseline vouches "
     "for.",
     "A call that should work does not, and no other check can see it.",
     "correct the kernel; if it refuses the call on purpose, narrow the spec or drop the call"},
});

static_assert(std::ranges::is_sorted(kRules, {}, &RuleInfo::rule) &&
              static_cast<std::size_t>(kRules.back().rule) + 1 == kRules.size());

}  // namespace

std::span<const RuleInfo> all_rules() { return kRules; }

}  // namespace opvet
