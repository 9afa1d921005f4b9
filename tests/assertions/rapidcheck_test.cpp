#include <gmock/gmock.h>
#include <opvet/rapidcheck.h>

namespace {

at::Tensor first_of(const std::vector<c10::IValue>& values) { return values.at(0).toTensor(); }

TEST(CallsOf, GivesCallsThatTheOperatorAccepts) {
  const auto calls = opvet::calls_of("aten::mm");
  EXPECT_TRUE(rc::check([&] {
    const opvet::Sample sample = *calls;
    RC_ASSERT(first_of(sample.run()).size(0) == first_of(sample.arguments()).size(0));
  }));
}

TEST(CallsOf, ShrinksACounterexample) {
  const auto calls = opvet::calls_of("aten::neg");
  std::int64_t smallest = 0;
  EXPECT_FALSE(rc::check([&] {
    const std::int64_t elements = first_of((*calls).arguments()).numel();
    if (elements >= 2) smallest = elements;
    RC_ASSERT(elements < 2);
  }));
  EXPECT_EQ(smallest, 2);
}

TEST(CallsOf, GivesSamplesThatCanBeCheckedAndSaved) {
  const opvet::Sample sample = opvet::calls_of("aten::sin")(rc::Random(), rc::kNominalSize).value();
  EXPECT_TRUE(sample.check({.select = {"composite"}}).passed);
  EXPECT_THAT(sample.to_line(), ::testing::StartsWith(R"({"op":"aten::sin",)"));
}

}  // namespace
