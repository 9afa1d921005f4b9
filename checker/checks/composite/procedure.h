// The composite checks differ only in what they execute. Each describes that as a Procedure, and
// `check_choices` follows it under every choice, compares with the plain run and explains what fails.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checker/checks/composite/choices.h"
#include "checker/judge/findings.h"
#include "subclass_wrapper/watch.h"

namespace opvet {

/// Hands out one execution's tensors in the order of the candidates, wrapped as the choice says.
class ChosenTensors {
 public:
  ChosenTensors(const Choice& choice, Watch& watch) : choice_(choice), watch_(watch) {}

  const Choice& choice() const { return choice_; }
  Watch& watch() const { return watch_; }

  /// Fresh tensors for the trial's slots.
  Tensors inputs(const Trial& trial);
  /// Fresh copies of gradients or tangents.
  Tensors copies(const Tensors& tensors);
  /// Passes over the candidates before this one, which an earlier execution took.
  void skip_to(std::size_t candidate) { next_ = candidate; }

  /// Logs what was done to the wrapped tensors behind the dispatcher.
  void verify() const;

 private:
  at::Tensor as_chosen(const at::Tensor& tensor);

  const Choice& choice_;
  Watch& watch_;
  std::size_t next_ = 0;
  Tensors wrapped_;
};

class Procedure {
 public:
  explicit Procedure(const Trial& trial);
  virtual ~Procedure() = default;
  Procedure(const Procedure&) = delete;
  Procedure& operator=(const Procedure&) = delete;

  /// Adds the results of each stage to `results` as it gets them, and stops at the first that raises.
  virtual std::optional<Raised> follow(ChosenTensors& tensors, Outputs& results) = 0;
  /// Forgets what `follow` kept from one choice for the next. True if there was anything.
  virtual bool reset() { return false; }
  virtual Choices choices() const {
    return make_choices(candidates, trial.seed(), trial.is_spared() ? kFewChoices : kMostChoices);
  }

  const Trial& trial;
  std::vector<Candidate> candidates;  ///< The inputs that can be wrapped come first.
  Outputs expected;                   ///< The results on plain tensors.

 protected:
  /// Adds the tensor if it can be wrapped.
  void add_candidate(const at::Tensor& tensor, std::string name, Candidate::Use use);
};

/// Does the plain run. Null, with the reason in `findings`, if there is nothing to compare with.
using Prepare = std::unique_ptr<Procedure> (*)(const Trial& trial, Findings& findings);

void check_choices(const Trial& trial, Prepare prepare, Findings& findings);

}  // namespace opvet
