// The compliance checks differ only in what they execute. Each describes that as an Experiment, and
// `run_experiment` executes it under every choice, compares with the plain run and explains what fails.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "checker/compliance/choices.h"
#include "checker/core/trial.h"
#include "subclass_wrapper/watch.h"

namespace opvet {

/// Hands out one execution's tensors in the order of the candidates, wrapped as the choice says.
class Dealer {
 public:
  Dealer(const Choice& choice, Watch& watch) : choice_(choice), watch_(watch) {}

  const Choice& choice() const { return choice_; }
  Watch& watch() const { return watch_; }

  /// Fresh tensors for the trial's slots.
  Tensors inputs(const Trial& trial);
  /// Fresh copies of gradients or tangents.
  Tensors copies(const Tensors& tensors);
  /// Passes over candidates that an earlier execution dealt.
  void skip(std::size_t count) { next_ += count; }

  /// Logs what was done to the dealt tensors behind the dispatcher.
  void verify() const;

 private:
  at::Tensor deal(const at::Tensor& tensor);

  const Choice& choice_;
  Watch& watch_;
  std::size_t next_ = 0;
  Tensors dealt_;
};

struct Results {
  Outputs outputs;
  Tensors derivatives;  ///< An undefined one counts as zero.
};

struct Experiment {
  /// The check that it belongs to, for repeating it in another precision.
  Outcome (*check)(const Trial&, OperatorResult&) = nullptr;
  std::vector<Candidate> candidates;
  std::function<Results(Dealer&)> execute;
  Results expected;
  std::vector<std::string> derivative_names;
  /// Optional: forgets what `execute` kept from one choice for the next.
  std::function<void()> reset;

  /// Adds those of the tensors that can be wrapped.
  void add_inputs(const Trial& trial);
  void add(const at::Tensor& tensor, std::string name, Candidate::Role role);
};

/// Why a check has nothing to do, from the exception that its plain run threw. Call it in a `catch` block.
Outcome plain_run_failed(std::string_view what);

Outcome run_experiment(const Trial& trial, const Experiment& experiment, const Choices& choices,
                       OperatorResult& result);

}  // namespace opvet
