// What there is to differentiate in one call, and whether backward and forward AD run on it. Every check that
// needs a derivative asks here.
#pragma once

#include <functional>

#include "checker/derivatives/passes.h"

namespace opvet {

/// One way to have the operator's own formulas compute a derivative. Formulas branch on which arguments
/// require grad, and on which tangents and incoming gradients are there.
struct Pass {
  bool forward = false;
  Indices slots;                      ///< Those differentiated.
  std::optional<std::size_t> output;  ///< The only one with an incoming gradient.
  std::string when;                   ///< ` when only it requires grad`
};

class Derivatives {
 public:
  enum class State : std::uint8_t {
    Absent,   ///< There is nothing to differentiate, or backward is refused.
    Missing,  ///< Something requires grad, but no derivative is registered.
    Raises,   ///< Backward fails, or forward does once its arguments require grad.
    Runs,
  };

  /// The incoming gradient for `outputs()[position]`; undefined leaves that output out.
  using Incoming = std::function<at::Tensor(std::size_t position, const at::Tensor& output)>;

  /// Differentiates in as many of `candidates` as the operator allows.
  Derivatives(const Trial& trial, Indices candidates);

  State state() const { return state_; }
  bool runs() const { return state_ == State::Runs; }
  /// Why it doesn't run.
  const std::string& reason() const { return reason_; }
  /// What backward raised, if it did, be it a fault or a refusal.
  const std::optional<Raised>& raised() const { return raised_; }

  /// The slots that the graph reaches. An argument that it doesn't reach is declared non-differentiable.
  const Indices& slots() const { return slots_; }
  /// Those to give a tangent. An operator may have a forward formula and record no graph.
  const Indices& tangent_slots() const { return slots_.empty() ? recorded_ : slots_; }
  /// The output tensors that require grad, less those whose values are opaque.
  const Indices& outputs() const { return outputs_; }
  /// It connects the same slots to the same outputs.
  bool has_graph_of(const Derivatives& other) const {
    return slots_ == other.slots_ && outputs_ == other.outputs_;
  }

  /// Those outputs as first recorded, through `observe`.
  const Tensors& observed() const { return observed_; }
  const std::string& output_name(std::size_t position) const { return names_[position]; }

  /// What is differentiated of an output: itself, or its squared magnitude if its sign or phase is arbitrary.
  at::Tensor observe(std::size_t position, const at::Tensor& output) const;
  at::Tensor observe_tangent(std::size_t position, const at::Tensor& output, const at::Tensor& tangent) const;

  /// One gradient for each of `slots`, undefined if none reached it. `trial` is this call or a variant of the
  /// same shapes. Every pass records its own graph, since a backward may overwrite what it saved.
  Attempt<Tensors> pull_back(const Trial& trial, const Tensors& tensors, const Indices& slots,
                             const Incoming& incoming) const;

  /// The gradients of all `slots()` on fresh tensors, ready to be compared. The default is `random_incoming`.
  Attempt<Outputs> gradients_of(const Trial& trial, const Incoming& incoming = {}) const;
  Attempt<Outputs> gradients_of(const Trial& trial, const Tensors& tensors, const Incoming& incoming) const;

  /// The same by default, with backward executed as `later`, a variant with another seed.
  Attempt<Outputs> gradients_across(const Trial& trial, const Trial& later) const;

  /// The same from a graph that was recorded in `slots()`, for a check that does something before backward.
  Attempt<Outputs> gradients_from(const Trial& trial, const Graph& graph,
                                  const Incoming& incoming = {}) const;

  /// The results, and after them the gradients, from one forward pass.
  Attempt<Outputs> results_and_gradients(const Trial& trial) const;

  /// What the pass raises on `trial`, with random gradients or tangents.
  std::optional<Raised> failure_of(const Trial& trial, const Pass& pass) const;

  /// Seeded incoming gradients, the same for every variant with this seed.
  static Incoming random_incoming(std::uint64_t seed);

 private:
  std::optional<Graph> record(const Trial& trial, Indices& candidates);
  void read_graph(const Trial& trial, const Graph& graph, const Indices& slots);
  void try_backward(const Trial& trial, const Graph& graph);
  Attempt<Tensors> pull_back(const Trial& trial, Graph graph, const Incoming& incoming) const;

  Attempt<Outputs> as_outputs(const Attempt<Tensors>& pulled) const;

  State state_ = State::Absent;
  std::string reason_;
  std::optional<Raised> raised_;
  Indices recorded_;
  Indices slots_;
  Indices outputs_;
  Tensors observed_;
  std::vector<std::string> names_;
  std::vector<bool> squared_;
};

/// The trial's derivatives, found on first use: in the slots that the call marks; if it marks none and
/// variants are on, in the floating inputs that the spec allows.
const Derivatives& derivatives(const Trial& trial);

/// The same analysis of a variant with other dtypes, in the slots of `base` that can still have a gradient.
Derivatives derivatives_like(const Trial& variant, const Trial& base);

/// Whether a node of the graph behind its differentiable outputs has a name that ends so.
bool has_node(const Graph& graph, std::string_view ending);

/// Whether forward AD runs in the differentiated slots, and gives a tangent.
bool has_tangents(const Trial& trial);

/// Forward AD on fresh tensors, with random tangents. `can_have_tangents` must hold.
Attempt<Duals> push_forward(const Trial& trial, const Indices& slots);

}  // namespace opvet
