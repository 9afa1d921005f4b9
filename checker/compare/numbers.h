// Tensors as flat vectors of doubles, a complex element as two. The dot product of two such vectors is the
// real inner product under which PyTorch's gradients are adjoint to its tangents.
#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "checker/compare/values.h"
#include "checker/variants/values.h"

namespace opvet {

/// It is floating or complex, with less than single precision.
bool is_low_precision(const at::Tensor& tensor);

/// It is dense, of a dtype that a call can hold, not huge, and lies within its storage.
bool is_readable(const at::Tensor& tensor);

std::size_t number_count(const at::Tensor& tensor);

/// The logical values in row-major order. A sparse tensor gives its dense values.
Numbers to_numbers(const at::Tensor& tensor);

/// The same, with what a spec leaves open taken out.
Numbers to_numbers(const at::Tensor& tensor, Defined defined);

/// Infinite if just one is finite. Whether an infinity turns into NaN depends on the order of the arithmetic,
/// so those are no distance apart.
double distance(double a, double b);

/// The largest magnitude among those that are finite.
double largest_of(const Numbers& numbers);

/// A contiguous tensor with the shape and dtype of `like`.
at::Tensor from_numbers(std::span<const double> numbers, const at::Tensor& like);

/// The same, into a dense tensor that is there already.
void set_numbers(const at::Tensor& tensor, std::span<const double> numbers);

}  // namespace opvet
