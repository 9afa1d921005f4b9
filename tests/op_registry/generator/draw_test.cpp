#include "op_registry/draw.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "op_registry/generator/fill.h"

namespace opvet {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::IsSupersetOf;
using testing::Le;

/// Always gives the same answer, or the largest that is allowed.
class FixedChooser : public Chooser {
 public:
  explicit FixedChooser(std::uint64_t answer) : answer_(answer) {}
  std::uint64_t below(std::uint64_t bound) override { return std::min(answer_, bound - 1); }

 private:
  std::uint64_t answer_;
};

TEST(Draw, SmallerAnswersNeverGiveLargerSizes) {
  Shape sizes;
  for (std::uint64_t answer = 0; answer < 600; ++answer) {
    FixedChooser chooser(answer);
    sizes.push_back(draw_size(chooser, Reach::Wide));
  }
  EXPECT_TRUE(std::ranges::is_sorted(sizes));
  EXPECT_THAT(sizes, IsSupersetOf({0, 1, 7, 8, 9, 15, 16, 17, 31, 32, 33, 64, 65, 129}));
}

TEST(Draw, IntegersCoverTheirRangeOutwardFromZero) {
  Shape drawn;
  for (std::uint64_t answer = 0; answer < 6; ++answer) {
    FixedChooser chooser(answer);
    drawn.push_back(draw_between(chooser, -4, 1));
  }
  EXPECT_THAT(drawn, ElementsAre(0, 1, -1, -2, -3, -4));
}

TEST(Draw, OrdinaryFloatsAreDistinctAndAwayFromZero) {
  SeededChooser chooser(1);
  const auto values = std::get<std::vector<double>>(draw_elements(chooser, Reach::Small, Dtype::Float32, 30));
  std::set<double> magnitudes;
  for (const double value : values) magnitudes.insert(std::abs(value));
  EXPECT_EQ(magnitudes.size(), 30);
  EXPECT_THAT(magnitudes, Each(AllOf(Ge(0.125), Le(2))));
}

TEST(Draw, WideValuesStayInTheirRangeAndAreNonFiniteOnlyWithoutOne) {
  SeededChooser chooser(2);
  bool saw_nan = false;
  for (int i = 0; i < 300; ++i) {
    EXPECT_THAT(std::get<0>(draw_elements(chooser, Reach::Wide, Dtype::UInt8, 4)),
                Each(AllOf(Ge(0), Le(255))));
    EXPECT_THAT(std::get<1>(draw_elements(chooser, Reach::Wide, Dtype::Float32, 4, {0.5, 3})),
                Each(AllOf(Ge(0.5), Le(3))));
    saw_nan =
        saw_nan || std::isnan(std::get<1>(draw_elements(chooser, Reach::Wide, Dtype::Float32, 1)).front());
  }
  EXPECT_TRUE(saw_nan);
}

TEST(Draw, ArrangementsGiveTheUsualStrides) {
  const auto strides = [](Arrangement arrangement) {
    TensorValue tensor{.shape = {2, 3, 4, 5}};
    arrange(tensor, arrangement);
    return tensor.strides.value_or(Shape{});
  };
  EXPECT_THAT(strides(Arrangement::Transposed), ElementsAre(1, 2, 6, 24));
  EXPECT_THAT(strides(Arrangement::ChannelsLast), ElementsAre(60, 1, 15, 3));
  EXPECT_THAT(strides(Arrangement::Gapped), ElementsAre(120, 40, 10, 2));
}

TEST(Filling, PositionsAreValidAtAnyReach) {
  SeededChooser chooser(3);
  for (int i = 0; i < 200; ++i) {
    const auto draw = [&](Filling fill) {
      const TensorValue tensor{.dtype = Dtype::Int64, .shape = {4}};
      return std::get<0>(draw_fill(chooser, i % 2 == 0 ? Reach::Small : Reach::Wide, tensor, fill, {3, 7}));
    };
    EXPECT_THAT(draw(Filling::Index), Each(AllOf(Ge(0), Le(2))));
    EXPECT_THAT(draw(Filling::Lengths), Each(AllOf(Ge(1), Le(3))));
    const Shape offsets = draw(Filling::Offsets);
    EXPECT_TRUE(std::ranges::is_sorted(offsets) && offsets.front() == 0 && offsets.back() == 7);
    const Shape parts = draw(Filling::Parts);
    EXPECT_EQ(parts[0] + parts[1] + parts[2] + parts[3], 7);
  }
}

}  // namespace
}  // namespace opvet
