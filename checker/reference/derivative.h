// What there is to differentiate in one call, found once and shared by the checks:
// `trial.shared<Derivative>()`.
#pragma once

#include <functional>

#include "checker/core/autodiff.h"
#include "checker/reference/trials.h"

namespace opvet {

class Derivative {
 public:
  enum class State : std::uint8_t {
    Absent,   ///< There is nothing to differentiate, or it is refused outright.
    Missing,  ///< Something requires grad, but no derivative is registered.
    Raises,   ///< Backward fails.
    Runs,
  };

  /// The incoming gradient for `outputs()[position]`; undefined leaves that output out.
  using Incoming = std::function<at::Tensor(std::size_t position, const at::Tensor& output)>;

  explicit Derivative(const Trial& trial);

  State state() const { return state_; }
  /// Why it doesn't run.
  const std::string& reason() const { return reason_; }

  /// The slots that the graph reaches. An argument that it doesn't reach is declared non-differentiable.
  const Indices& slots() const { return slots_; }
  /// The output tensors that require grad, less those whose values are opaque.
  const Indices& outputs() const { return outputs_; }
  /// It connects the same slots to the same outputs.
  bool has_graph_of(const Derivative& other) const {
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
  Tensors pull_back(const Trial& trial, const Tensors& tensors, const Indices& slots,
                    const Incoming& incoming) const;

  /// Seeded incoming gradients, the same for every variant with this seed.
  static Incoming random_incoming(std::uint64_t seed);

 private:
  void read_graph(const Trial& trial, const Graph& graph, const Indices& slots);
  void try_backward(const Trial& trial, const Graph& graph);
  std::optional<Raised> backward_failure(const Trial& trial, const Indices& slots) const;

  State state_ = State::Absent;
  std::string reason_;
  Indices slots_;
  Indices outputs_;
  Tensors observed_;
  std::vector<std::string> names_;
  std::vector<bool> squared_;
};

/// Whether forward AD gave any output a tangent.
bool has_tangent(const Duals& duals);

/// Whether forward AD in these slots runs, and gives a tangent.
bool has_forward_formula(const Trial& trial, const Indices& slots);

}  // namespace opvet
