#include "checker/derivatives/directions.h"

#include <cmath>

#include "checker/compare/numbers.h"

namespace opvet {
namespace {

bool is_square(const at::Tensor& tensor) { return tensor.dim() >= 2 && tensor.size(-1) == tensor.size(-2); }

at::Tensor with_structure(const at::Tensor& tensor, Structure structure) {
  if (tensor.dim() < 2) return tensor;
  switch (structure) {
    case Structure::Lower: return tensor.tril();
    case Structure::Upper: return tensor.triu();
    case Structure::Symmetric:
    case Structure::PositiveDefinite: return is_square(tensor) ? tensor.add(tensor.mH()).div(2) : tensor;
    case Structure::General: break;
  }
  return tensor;
}

bool has_structure(const at::Tensor& tensor, Structure structure) {
  // A product such as `A @ A.mH` is symmetric only up to rounding.
  return tensor.allclose(with_structure(tensor, structure), /*rtol=*/1e-5, /*atol=*/1e-6);
}

bool ignores_one_triangle(const at::Tensor& tensor, const RealFunction& function) {
  const Numbers point = to_numbers(tensor);
  const at::Tensor direction = from_numbers(random_numbers(point.size(), 0), tensor);
  const auto result = function.evaluate(point);
  const auto ignores = [&](const at::Tensor& part) {
    return function.evaluate(moved(point, to_numbers(part), 0x1p-8)) == result;
  };
  return ignores(direction.triu(1)) || ignores(direction.tril(-1));
}

}  // namespace

Numbers random_direction(const at::Tensor& tensor, Structure structure, std::uint64_t seed) {
  const Numbers point = to_numbers(tensor);
  Numbers direction = random_numbers(point.size(), seed);
  for (std::size_t i = 0; i < point.size(); ++i) {
    direction[i] *= std::isfinite(point[i]) ? std::max(std::abs(point[i]), 1.0) : 0;
  }
  if (structure == Structure::General) return direction;
  return to_numbers(with_structure(from_numbers(direction, tensor), structure));
}

std::vector<Structure> apparent_structures(const at::Tensor& tensor, const RealFunction& function) {
  std::vector<Structure> structures;
  if (!is_square(tensor) || is_low_precision(tensor) || (tensor.size(-1) == 1 && !tensor.is_complex())) {
    return structures;
  }
  if (has_structure(tensor, Structure::Symmetric) || ignores_one_triangle(tensor, function)) {
    structures.push_back(Structure::Symmetric);
  }
  for (const Structure triangle : {Structure::Lower, Structure::Upper}) {
    if (has_structure(tensor, triangle)) structures.push_back(triangle);
  }
  return structures;
}

}  // namespace opvet
