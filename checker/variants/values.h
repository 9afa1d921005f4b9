// Other values in a call's tensors. Plain data: no libtorch.
#pragma once

#include <optional>
#include <vector>

#include "model/value.h"

namespace opvet {

using Numbers = std::vector<double>;

/// Seeded values in ±[0.5, 1.5).
Numbers random_numbers(std::size_t count, std::uint64_t seed);

/// The values with each element or float above `limit` or below its inverse made of ordinary size, with its
/// sign. Nothing if there is none.
std::optional<std::vector<Value>> tamed(std::vector<Value> values, double limit);

/// Moves each finite element of a floating tensor by about `step` of itself, up or down by the seed.
/// A smaller one moves as if it were `least`, and a zero as if it were `zero`.
void jitter(TensorValue& tensor, double step, std::uint64_t seed, double least = 1e-20, double zero = 1e-20);

/// Makes each zero of a floating tensor `size`, or with a seed about that, of either sign.
void replace_zeros(TensorValue& tensor, double size, std::optional<std::uint64_t> seed);

/// Makes each element of a floating tensor up to a fifth smaller. Equal magnitudes stay equal.
void redraw_nearby(TensorValue& tensor, std::uint64_t seed, bool keeps_ratios = false);

/// Makes each zero a one, and every other element a zero.
void flip_elements(TensorValue& tensor);

/// Moves the values off round numbers. Equal values stay equal, and zeros stay zero.
void move_off_round_numbers(TensorValue& tensor);

/// The values with zero indices and identity matrices, which nearly every precondition on values allows.
std::vector<Value> with_harmless_data(std::vector<Value> values);

/// Keeps the first element alone. The tensor is not empty.
void make_zero_dim(TensorValue& tensor);

}  // namespace opvet
