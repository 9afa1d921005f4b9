#include "checker/checks/composite/choices.h"

#include <gmock/gmock.h>

#include <set>

namespace opvet {
namespace {

using ::testing::ElementsAre;

TEST(Choices, AreExhaustiveUpTo1024) {
  const Choices choices = make_choices(std::vector<Candidate>(10), 0);
  EXPECT_TRUE(choices.exhaustive);
  EXPECT_EQ(std::set(choices.list.begin(), choices.list.end()).size(), 1024);
}

TEST(Choices, WrapWrittenTensorsWheneverOneThatIsReadIsWrapped) {
  const std::vector<Candidate> candidates = {
      {"self", Candidate::Use::Written}, {"other"}, {"grad", Candidate::Use::Later}};
  EXPECT_THAT(make_choices(candidates, 0).list, ElementsAre("000", "001", "100", "101", "110", "111"));
}

TEST(Choices, BeyondThatCoverEveryPairAndFollowTheSeed) {
  for (const std::size_t count : {11UL, 70UL, 530UL}) {
    const Choices choices = make_choices(std::vector<Candidate>(count), 1);
    EXPECT_FALSE(choices.exhaustive);
    EXPECT_LE(choices.list.size(), kMostChoices);
    for (std::size_t a = count > 100 ? count - 25 : 0; a < count; ++a) {
      for (std::size_t b = a + 1; b < count; ++b) {
        unsigned seen = 0;
        for (const Choice& choice : choices.list)
          seen |= 1U << ((choice[a] == '1' ? 2U : 0U) + (choice[b] == '1' ? 1U : 0U));
        ASSERT_EQ(seen, 15) << a << " and " << b << " of " << count;
      }
    }
  }
  EXPECT_EQ(make_choices(std::vector<Candidate>(12), 1).list,
            make_choices(std::vector<Candidate>(12), 1).list);
  EXPECT_NE(make_choices(std::vector<Candidate>(12), 1).list,
            make_choices(std::vector<Candidate>(12), 2).list);
}

}  // namespace
}  // namespace opvet
