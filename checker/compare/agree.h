// The one way to tell a fault from noise, when two ways of running one logical call give other results.
#pragma once

#include <functional>
#include <string>

#include "checker/compare/values.h"

namespace opvet {

/// Executes a trial anew, and gives what is compared: its results, or its derivatives.
using Observer = std::function<Attempt<Outputs>(const Trial&)>;

/// How far the two ways may rightly differ.
enum class Noise : std::uint8_t {
  None,         ///< They do the same arithmetic.
  Reordered,    ///< They may add in another order, or break a tie the other way.
  Relaid,       ///< They may also hand out random numbers in another order.
  OtherDevice,  ///< They may also fuse operations, and have other random numbers and other new memory.
};

/// What is observed may depend on a tensor that is no argument, such as an incoming gradient.
struct FurtherInput {
  TensorValue value;
  std::function<Observer(const TensorValue&)> observer_with;
};

/// The way of running the call that is taken to be right.
struct Reference {
  const Trial& trial;
  const Outputs& outputs;  ///< What `observe` gave for it.
  Observer observe;
  std::optional<FurtherInput> further_input;  ///< Its rounding counts as that of the arguments does.
};

/// The plain execution of an accepted trial.
Reference results_of(const Trial& trial);

struct Agreement {
  enum class Kind : std::uint8_t {
    Same,
    Rounding,
    Sensitive,  ///< The results move as much when the inputs move by a few ulps, or those are near overflow.
    Unrepeatable,
    Unavailable,  ///< What it should be compared with raises, or holds no numbers.
    Differs,
  };

  Kind kind = Kind::Same;
  std::vector<Mismatch> mismatches;  ///< If it differs: where.
  std::string doubt;                 ///< If it neither holds nor differs: the reason, for a report.

  bool holds() const { return kind == Kind::Same || kind == Kind::Rounding; }
  bool differs() const { return kind == Kind::Differs; }
};

/// Sensitivity is measured in `slot`, or, if that is an `out` or absent, in all floating inputs.
Agreement agree(const Outputs& actual, const Reference& reference, Noise noise,
                std::optional<std::size_t> slot = {});

/// Whether a few more executions all give the same.
bool is_repeatable(const Reference& reference);

/// Whether its results change with the seed, whatever its tags say. The trial must be accepted.
bool depends_on_seed(const Trial& trial);

}  // namespace opvet
