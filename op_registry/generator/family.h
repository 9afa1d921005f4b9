// A family is all that may vary about one accepted sketch: sizes, options, dtypes, strides and values. It is
// learnt once, by probing, and then calls are drawn from it without running the operator.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "op_registry/generator/ties.h"

namespace opvet {

class Family {
 public:
  Family(Prober& prober, Sketch sketch);

  std::optional<Call> draw(Chooser& chooser, Reach reach) const;

  const Ties& ties() const { return ties_; }

  /// Accepted sketches with an option that changes which sizes are tied, such as the dim of `cat`.
  const std::vector<Sketch>& relatives() const { return relatives_; }

 private:
  /// The counts that a tie may take.
  struct Span {
    std::int64_t low = 1;
    std::int64_t high = 1;
    double growth = 0;  ///< The outputs grow with this power of the count.
  };

  struct Freedom {
    List values;                      ///< The simplest first. Empty: the value stays.
    std::optional<ValueRange> range;  ///< For a float, besides those values.
    bool any_strides = false;
    bool any_fill = false;
  };

  Span learn_span(Prober& prober, const Tie& tie) const;
  void learn_options(Prober& prober, const Sketch& unequal, std::size_t argument);
  void learn_tensor(Prober& prober, std::size_t argument);
  void learn_dtypes(Prober& prober);
  void draw_sizes(Chooser& chooser, Reach reach, Sketch& sketch) const;

  const OperatorInfo* info_;
  Sketch sketch_;
  Ties ties_;
  std::int64_t output_elements_;
  std::vector<Span> spans_;        ///< By tie.
  std::vector<Freedom> freedoms_;  ///< By argument.
  std::vector<std::vector<std::optional<Dtype>>>
      dtypes_;  ///< Each is by argument, and the first changes none.
  std::vector<Sketch> relatives_;
};

}  // namespace opvet
