#include "op_registry/spec/evaluator.h"

#include <cmath>
#include <set>

#include "support.h"

namespace opvet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Value value_of(const std::string& expression, const std::string& lets = "", std::uint64_t seed = 0,
               Reach reach = Reach::Small) {
  const SpecFile file =
      parse_spec("[[operator]]\nname = 'a::b'\nlet.it = \"" + expression + "\"\n" + lets, "a.toml");
  const OperatorInfo info{.name = "a::pool2d"};
  SeededChooser chooser(seed);
  Dice dice(chooser, reach);
  return Evaluator(file.entries[0], info, &dice).named("it");
}

std::string text_of(const std::string& expression) { return describe(value_of(expression)); }

std::string error_of(const std::string& expression, const std::string& lets = "") {
  return input_error_of([&] { value_of(expression, lets); });
}

std::vector<double> reals_of(const Value& value) {
  return std::get<std::vector<double>>(*as_tensor(value).data);
}

TEST(Evaluator, FollowsPythonsPrecedenceAndRounding) {
  EXPECT_EQ(text_of("[1 + 2 * 3, (1 + 2) * 3, 7 - 2 - 1, -7 // 2, -7 % 3, 7 / 2]"), "[7, 9, 4, -4, 2, 3.5]");
  EXPECT_EQ(value_of("1 if not 2 < 1 and '2d' in operator else 0"), Value(std::int64_t{1}));
}

TEST(Evaluator, ComputesOnListsElementByElement) {
  EXPECT_EQ(text_of("([3, 5] - 1) * [1, 2] + 1"), "[3, 9]");
  EXPECT_EQ(text_of("[*[1, 2, 3][1:], [4, 5][-1], *[i * i for i in range(3)]]"), "[2, 3, 5, 0, 1, 4]");
  EXPECT_EQ(text_of("[sum([1, 2]), prod([]), *cumsum([1, 2]), *max([1, 5], 2), min([4, 3])]"),
            "[3, 1, 1, 3, 2, 5, 3]");
}

TEST(Evaluator, ReadsTheSpellingsOfPyTorchUsers) {
  EXPECT_EQ(value_of("[torch.float32, half, long]"),
            Value(List{Dtype::Float32, Dtype::Float16, Dtype::Int64}));
}

TEST(Evaluator, DrawsANameOnceAndARepeatEachTime) {
  const Shape same = as_integers(value_of("repeat(20, n)", "let.n = '0..1000'"));
  const Shape varied = as_integers(value_of("repeat(20, 0..1000)"));
  EXPECT_EQ(std::set(same.begin(), same.end()).size(), 1);
  EXPECT_GT(std::set(varied.begin(), varied.end()).size(), 10);
}

TEST(Evaluator, ReachesBothEndsOfARangeAndEveryAlternative) {
  const Shape drawn = as_integers(value_of("repeat(200, -1..1 | 7)"));
  EXPECT_THAT(std::set(drawn.begin(), drawn.end()), ElementsAre(-1, 0, 1, 7));
}

TEST(Evaluator, KeepsEachColumnInItsRange) {
  const auto values = reals_of(value_of("float32[50, 3].columns(0..1, 0.0..4, row[1]..4)"));
  for (std::size_t row = 0; row < values.size(); row += 3) {
    EXPECT_THAT(values[row], testing::AnyOf(0, 1));
    EXPECT_LE(values[row + 1], values[row + 2]);
    EXPECT_LE(values[row + 2], 4);
  }
}

TEST(Evaluator, MakesIndicesAndOffsets) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Shape indices =
        as_integers(value_of("int64[30].below(3).sorted().tolist()", "", seed, Reach::Wide));
    EXPECT_TRUE(std::ranges::is_sorted(indices));
    EXPECT_THAT(indices, testing::Each(testing::AnyOf(0, 1, 2)));
    const Shape ends = as_integers(value_of("cumsum(partition(9, 4))", "", seed));
    EXPECT_TRUE(std::ranges::is_sorted(ends));
    EXPECT_EQ(ends.back(), 9);
    EXPECT_THAT(as_integers(value_of("distinct(4)", "", seed)), testing::UnorderedElementsAre(0, 1, 2, 3));
  }
}

TEST(Evaluator, MakesPositiveDefiniteMatricesSymmetricAndDominant) {
  const auto a = reals_of(value_of("float64[3, 3].positive_definite()", "", 5, Reach::Wide));
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    EXPECT_EQ(a[(3 * i) + j], a[(3 * j) + i]);
    EXPECT_GT(a[(3 * i) + i], std::abs(a[(3 * i) + j]) + std::abs(a[(3 * i) + ((i + 2) % 3)]));
  }
  EXPECT_THAT(reals_of(value_of("float32[2, 2].data([1, 2, 3, 4]).lower()")), ElementsAre(1, 0, 3, 4));
}

TEST(Evaluator, NamesTheLineAndCauseOfAMistake) {
  EXPECT_EQ(error_of("n + 1", "let.n = \"'a' * 2\""), "a.toml:4: expected a number, got \"a\"");
  EXPECT_EQ(error_of("(1 +"), "a.toml:3: expected a value, found nothing");
  EXPECT_THAT(error_of("n", "let.n = 'it'"), HasSubstr("'it' is defined in terms of itself"));
  EXPECT_THAT(error_of("sise(1)"), HasSubstr("unknown function 'sise'; did you mean 'size'?"));
  EXPECT_THAT(error_of("float32[2].between(1)"), HasSubstr("between takes 3 arguments"));
}

TEST(Evaluator, RefusesOverflowAndDeepNesting) {
  EXPECT_THAT(error_of("9223372036854775807 + 1"), HasSubstr("overflows"));
  EXPECT_THAT(error_of("(-9223372036854775807 - 1) // -1"), HasSubstr("overflows"));
  EXPECT_EQ(text_of("(-9223372036854775807 - 1) % -1"), "0");
  EXPECT_THAT(error_of("99999999999999999999"), HasSubstr("out of range"));
  for (const std::string piece : {"(", "[", "-", "1+", "not ", "1 if 1 else "}) {
    std::string text;
    for (int i = 0; i < 300; ++i) text += piece;
    EXPECT_THAT(error_of(text + "1"), HasSubstr("nests more than")) << piece;
  }
}

TEST(Evaluator, GivesUpADrawThatIsImpossibleOrEndless) {
  for (const char* expression : {"1 // 0", "1 % 0", "3..2", "[1][1]", "int64[1].below(0)", "float32[-1]",
                                 "float32[30000, 30000]", "repeat(30000, repeat(30000, 1))", "int(nan)"}) {
    EXPECT_THROW(value_of(expression), DeadEnd) << expression;
  }
}

}  // namespace
}  // namespace opvet::test
