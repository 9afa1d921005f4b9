#include "fuzz/far_calls.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "op_registry/generator/spec_generator.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

using Data = std::vector<double>;

class FarCalls : public testing::Test, public Executor {
 protected:
  static const TensorValue& self_of(const Call& call) { return std::get<TensorValue>(call.args.at(0)); }

  Probe probe(const Call& call, ProbeDepth /*depth*/) override {
    return {.answer = Probe::Answer::Accepted, .bytes = bytes_each_ * element_count(call)};
  }

  OperatorResult check(const Call& call, const CheckRequest& /*request*/) override {
    seen_.push_back(self_of(call));
    OperatorResult result{.op = call.op, .calls = 1};
    if (self_of(call).shape.back() >= faulty_width_)
      result.findings.push_back({.op = call.op, .rule = Rule::ValuesPrecision, .call = call});
    return result;
  }

  OperatorResult run(const std::string& self, const Settings& settings = {}) {
    const OperatorInfo& info = get_operator("aten::relu");
    const std::string spec = "[[operator]]\nname = 'aten::relu.default'\nargs.self = '" + self + "'";
    const auto generator = make_spec_generator(info, SpecSet::from_text(spec, "a.toml"), *this, 0);
    return check_far_calls(info, {}, settings, *generator, *this, {});
  }

  std::set<std::int64_t> sizes_in(std::size_t dimension) const {
    std::set<std::int64_t> sizes;
    for (const TensorValue& tensor : seen_) sizes.insert(tensor.shape.at(dimension));
    return sizes;
  }

  bool has_met(const std::function<bool(const Data&)>& holds) const {
    return std::ranges::any_of(seen_,
                               [&](const TensorValue& one) { return holds(std::get<Data>(*one.data)); });
  }

  std::vector<TensorValue> seen_;
  std::int64_t faulty_width_ = kMaxFarElements + 1;
  std::int64_t bytes_each_ = 4;
};

TEST_F(FarCalls, TakeEachSizePastTheBlocksAndMakeOneLargeCall) {
  EXPECT_THAT(run("float32[M, N]").findings, IsEmpty());
  for (const std::size_t dimension : {0U, 1U})
    EXPECT_THAT(sizes_in(dimension), IsSupersetOf({17, 32, 33, 129, 1025, 4096, 4097}));
  EXPECT_EQ(std::ranges::count_if(seen_, [](const auto& one) { return element_count(one.shape) > 65536; }),
            1);
}

TEST_F(FarCalls, KeepToTheSpec) {
  run("float32[size(1, 40), 4 * N].between(1.0, 2.0)");
  EXPECT_EQ(*sizes_in(0).rbegin(), 40);
  EXPECT_THAT(sizes_in(1), Each(testing::Truly([](std::int64_t size) { return size % 4 == 0; })));
  EXPECT_FALSE(has_met([](const Data& data) { return std::ranges::min(data) < 1; }));
}

TEST_F(FarCalls, HaveZerosConstantRowsAndSpreadLogits) {
  run("float32[M, N]");
  EXPECT_TRUE(has_met([](const Data& data) { return std::ranges::count(data, 0) > 0; }));
  EXPECT_TRUE(
      has_met([](const Data& data) { return data[0] != 0 && data[0] == data[4] && data[0] != data[5]; }));
  EXPECT_TRUE(has_met([](const Data& data) { return std::ranges::max(data) > 89; }));
}

TEST_F(FarCalls, ShrinkAFaultToItsEdge) {
  faulty_width_ = 700;
  const OperatorResult result = run("float32[M, N]");
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(self_of(result.findings[0].call).shape.back(), 700);
}

TEST_F(FarCalls, StopWhereTheyGetCostlyAndSaySo) {
  bytes_each_ = 1 << 18;
  EXPECT_THAT(run("float32[N]").notes,
              ElementsAre(HasSubstr("was not tried beyond aten::relu(self: float32[65])")));
  EXPECT_THAT(sizes_in(0), testing::Not(Contains(128)));
}

TEST_F(FarCalls, AreNotMadeWithoutVariantsOrACheapCheck) {
  run("float32[N]", {.variants = false});
  run("float32[N]", {.rules = RuleSet::parse({"composite"})});
  EXPECT_THAT(seen_, IsEmpty());
}

}  // namespace
}  // namespace opvet
