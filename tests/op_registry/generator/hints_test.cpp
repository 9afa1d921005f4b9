#include "op_registry/generator/hints.h"

#include <gmock/gmock.h>

#include "op_registry/generator/first_guess.h"
#include "op_registry/generator/vocabulary.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using testing::Contains;
using testing::ElementsAre;

Sketch gather() { return first_guess(get_operator("aten::gather")); }

TEST(Hints, AnErrorRevealsTheArgumentAndTheDtype) {
  const Hints hints = read_hints("expected scalar type Long for index", gather());
  EXPECT_THAT(hints.arguments, ElementsAre(2));
  EXPECT_THAT(hints.dtypes, Contains(Dtype::Int64));
  EXPECT_FALSE(hints.about_rank);
}

TEST(Hints, AnErrorRevealsRanksAndShapes) {
  EXPECT_THAT(read_hints("argument #1 must be 4-D", gather()).ranks, testing::Each(4));
  EXPECT_THAT(read_hints("argument #1 must be 4-D", gather()).arguments, ElementsAre(0));
  EXPECT_THAT(read_hints("rois must be Tensor[K, 5]", gather()).shapes, ElementsAre(Shape{-1, 5}));
}

TEST(Hints, OneCheckHasOneGistWhateverTheCall) {
  const auto gist = [](std::string_view error) { return gist_of(error, gather()); };
  EXPECT_EQ(gist("wanted Long but found Float [2, 2] (2x2)"), gist("wanted Long but found Half [3] (14x5)"));
  EXPECT_NE(gist("wanted Long but found Float"), gist("wanted Bool but found Float"));
  EXPECT_NE(gist("Expected x.size(1) == 4 to be true, but got false."),
            gist("Expected x.size(2) == 4 to be true, but got false."));
}

TEST(Vocabulary, QuotedChoicesComeFirstAndPathsAndAddressesNever) {
  EXPECT_THAT(stated_choices(
                  "mode must be one of 'near', \"far-off\" or '../up', /etc/x, a.org, 'host:80', localhost"),
              ElementsAre("near", "far-off", "mode"));
}

}  // namespace
}  // namespace opvet
