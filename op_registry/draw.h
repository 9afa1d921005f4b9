// The primitives that every generator draws with. Answer 0 is the simplest, a smaller answer never gives a
// larger size, and each primitive takes a fixed number of answers, so shrinking one leaves the others in
// place.
#pragma once

#include <cstdint>
#include <iterator>
#include <limits>
#include <span>

#include "model/random.h"
#include "model/value.h"

namespace opvet {

/// The source of a generator's decisions. Any sequence of answers gives a call that keeps the operator's
/// constraints, and smaller answers give a simpler one, so shrinking the answers shrinks the call.
class Chooser {
 public:
  virtual ~Chooser() = default;
  /// In [0, bound); `bound` is positive.
  virtual std::uint64_t below(std::uint64_t bound) = 0;
};

enum class Reach : std::uint8_t {
  Small,  ///< For `check`: small sizes and ordinary values.
  Wide,   ///< For `fuzz`: sizes past a few vector widths, all dtypes and layouts, extreme values.
};

class SeededChooser final : public Chooser {
 public:
  explicit SeededChooser(std::uint64_t seed) : random_(seed) {}
  std::uint64_t below(std::uint64_t bound) override { return random_.below(bound); }

 private:
  Random random_;
};

/// No generated tensor should hold more elements than this.
inline constexpr std::int64_t kMaxDrawnElements = 4096;
/// The same for a far call, whose sizes are chosen and not drawn.
inline constexpr std::int64_t kMaxFarElements = std::int64_t{1} << 18;
inline constexpr std::int64_t kMaxDrawnSize = 257;
inline constexpr std::int64_t kMaxDrawnRank = 5;

/// True once in `n`, and false for answer 0.
bool one_in(Chooser& chooser, std::uint64_t n);

/// One of `options`, which is not empty; the first is the simplest.
template <class Options>
auto pick(Chooser& chooser, const Options& options) {
  return *std::next(std::begin(options), static_cast<std::ptrdiff_t>(chooser.below(std::size(options))));
}

/// Uniform in [low, high]; the value nearest to 0 is the simplest.
std::int64_t draw_between(Chooser& chooser, std::int64_t low, std::int64_t high);

/// In [low, high]. Small is 2 to 4 where the bounds allow. Wide is mostly below 6, and favours the sizes
/// around vector widths.
std::int64_t draw_size(Chooser& chooser, Reach reach, std::int64_t low = 0,
                       std::int64_t high = kMaxDrawnSize);

/// In [low, high]. Small is 1 to 3 where the bounds allow.
std::int64_t draw_rank(Chooser& chooser, Reach reach, std::int64_t low = 0,
                       std::int64_t high = kMaxDrawnRank);

/// The dtypes that ordinary kernels take, simplest first: float32, float64, the other floats, integers, bool,
/// complex.
std::span<const Dtype> common_dtypes();

/// Small is the first of `allowed`, which is not empty. Wide is the first half of the time.
Dtype draw_dtype(Chooser& chooser, Reach reach, std::span<const Dtype> allowed);

/// Inclusive bounds on values. Non-finite values are drawn only where neither is set.
struct ValueRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool extremes = true;  ///< Wide may draw huge, tiny and non-finite values.

  bool operator==(const ValueRange&) const = default;
};

/// Ordinary values are of magnitude near 1, away from the range's ends and from 0. Wide adds 0, ±1, the ends
/// and extreme values.
double draw_float(Chooser& chooser, Reach reach, const ValueRange& range = {});

/// Ordinary floating values are distinct where the count allows, and exact in float32, so that ties and kinks
/// don't spoil a derivative. Wide adds one sign, ties, constants and a few special values.
Elements draw_elements(Chooser& chooser, Reach reach, Dtype dtype, std::int64_t count,
                       const ValueRange& range = {});

/// A contiguous tensor with data.
TensorValue draw_tensor(Chooser& chooser, Reach reach, Dtype dtype, Shape shape,
                        const ValueRange& range = {});

/// The ways of laying the same values out in memory. None makes elements overlap.
enum class Arrangement : std::uint8_t { Contiguous, Transposed, Gapped, Offset, ChannelsLast };

/// Sets the strides and the offset of a strided tensor.
void arrange(TensorValue& tensor, Arrangement arrangement);

/// Small leaves the tensor as it is. Wide rearranges one in three.
Arrangement draw_arrangement(Chooser& chooser, Reach reach);
void draw_arrangement(Chooser& chooser, Reach reach, TensorValue& tensor);

}  // namespace opvet
