#include "fuzz/fuzzer.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "fuzz/shrink.h"
#include "model/error.h"
#include "op_registry/generator/spec_generator.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using Trigger = std::function<bool(const TensorValue& self, std::int64_t dim)>;

const TensorValue& self_of(const Call& call) { return std::get<TensorValue>(call.args.at(0)); }

/// Stands in for an operator that has a fault of each rule on the calls that its trigger picks.
class FaultyExecutor final : public Executor {
 public:
  Probe probe(const Call& /*call*/, ProbeDepth /*depth*/) override {
    return {.answer = Probe::Answer::Accepted};
  }

  OperatorResult check(const Call& call, const CheckRequest& request) override {
    calls.push_back(call);
    OperatorResult result{.op = call.op, .calls = 1, .checks = {{"forward", {Status::Pass, 1}}}};
    if (self_of(call).dtype == rejected) return {.op = call.op, .rejected = 1};
    for (const auto& [rule, trigger] : triggers) {
      if (!trigger(self_of(call), std::get<std::int64_t>(call.args.at(1))) || (request.fresh_worker && flaky))
        continue;
      result.findings.push_back({.op = call.op, .rule = rule, .check = "forward", .call = call});
      result.checks["forward"].errors.push_back(result.findings.back().id());
      if (rule == Rule::RuntimeTimeout) hangs.push_back(request.timeout);
    }
    return result;
  }

  std::map<Rule, Trigger> triggers;
  std::optional<Dtype> rejected;
  bool flaky = false;
  std::vector<Call> calls;
  std::vector<double> hangs;  ///< The timeout under which each was met.
};

class Fuzzer : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::shared_ptr<Generator> generator(const std::string& self = "floating[*shape()]") {
    const std::string spec =
        "[[operator]]\nname = 'aten::cumsum.default'\nargs.dim = 'dim(self)'\nargs.self = '" + self + "'";
    return make_spec_generator(info_, SpecSet::from_text(spec, "a.toml"), executor_, 0);
  }

  OperatorResult fuzz(const FuzzOptions& options) {
    return fuzz_operator(info_, generator(), executor_, options);
  }

  Call smallest(Trigger trigger, std::uint64_t seed = 0) {
    executor_.triggers = {{Rule::CompositeItem, std::move(trigger)}};
    return fuzz({.cases = 300, .seed = seed}).findings.at(0).call;
  }

  const OperatorInfo& info_ = get_operator("aten::cumsum");
  FaultyExecutor executor_;
  std::string folder_ = testing::TempDir() + "opvet corpus " + std::to_string(getpid());
};

TEST_F(Fuzzer, ShrinksAFaultThatOnlySomeProductsOfSizesShow) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const Call call = smallest(
        [](const TensorValue& self, std::int64_t) {
          return element_count(self.shape) > 1 && element_count(self.shape) % 16 == 1;
        },
        seed);
    EXPECT_EQ(self_of(call).shape, Shape{17});
  }
}

TEST_F(Fuzzer, KeepsWhatTheFaultNeedsAndSimplifiesTheRest) {
  const Call call = smallest([](const TensorValue& self, std::int64_t dim) {
    return self.dtype == Dtype::Float16 && dim < 0 && element_count(self.shape) >= 8;
  });
  EXPECT_EQ(describe(call.args.at(0)), "float16[8]");
  EXPECT_EQ(call.args.at(1), Value(std::int64_t{-1}));
  EXPECT_EQ(self_of(call).strides, std::nullopt);
}

TEST_F(Fuzzer, ShrinksEachFaultWithoutSlippingIntoAnother) {
  executor_.triggers[Rule::CompositeItem] = [](const TensorValue& self, std::int64_t) {
    return element_count(self.shape) >= 30;
  };
  executor_.triggers[Rule::RuntimeCrash] = [](const TensorValue& self, std::int64_t) {
    return element_count(self.shape) == 2;
  };
  std::map<Rule, std::int64_t> sizes;
  for (const Finding& finding : fuzz({.cases = 300}).findings)
    sizes[finding.rule] = element_count(finding.call);
  EXPECT_THAT(sizes, testing::ElementsAre(testing::Pair(Rule::CompositeItem, 30),
                                          testing::Pair(Rule::RuntimeCrash, 2)));
}

TEST_F(Fuzzer, WaitsTheWholeTimeoutOnlyToFindAndConfirmAHang) {
  executor_.triggers[Rule::RuntimeTimeout] = [](const TensorValue& self, std::int64_t) {
    return element_count(self.shape) >= 40;
  };
  EXPECT_LE(element_count(fuzz({.cases = 100, .timeout = 60}).findings.at(0).call), 80);
  EXPECT_LE(std::ranges::count(executor_.hangs, 0), 4);
  EXPECT_GT(std::ranges::count(executor_.hangs, kHangTimeout), 4);
}

TEST_F(Fuzzer, RepeatsItselfForASeedAndCountsWhatWasAccepted) {
  executor_.rejected = Dtype::Float32;
  const auto shapes = [&](std::uint64_t seed) {
    executor_.calls.clear();
    const FuzzStats stats = fuzz({.cases = 50, .seed = seed}).fuzz;
    EXPECT_EQ(stats.cases, 50);
    std::vector<std::string> seen;
    for (const Call& call : executor_.calls) seen.push_back(describe(call.args[0]));
    EXPECT_EQ(stats.accepted,
              std::ranges::count_if(seen, [](const auto& text) { return !text.starts_with("float32"); }));
    return seen;
  };
  EXPECT_EQ(shapes(1), shapes(1));
  EXPECT_NE(shapes(1), shapes(2));
}

TEST_F(Fuzzer, MarksAFindingThatAFreshWorkerDoesNotRepeat) {
  executor_.flaky = true;
  executor_.triggers[Rule::CompositeResult] = [](const TensorValue& self, std::int64_t) {
    return self.shape.size() == 2;
  };
  const OperatorResult result = fuzz({.cases = 50, .corpus = folder_});
  EXPECT_TRUE(result.findings.at(0).flaky);
  EXPECT_EQ(result.findings[0].severity, Severity::Warning);
  EXPECT_EQ(result.checks.at("forward").status, Status::Pass);
  EXPECT_FALSE(std::filesystem::exists(folder_));
}

TEST_F(Fuzzer, ReplaysTheCorpusFirstAndSavesACallOnce) {
  executor_.triggers[Rule::CompositeItem] = [](const TensorValue& self, std::int64_t) {
    return self.shape.size() == 5;
  };
  const Call found = fuzz({.cases = 100, .corpus = folder_}).findings.at(0).call;
  for (int run = 0; run < 2; ++run) {
    executor_.calls.clear();
    const OperatorResult again = fuzz({.cases = 1, .seed = 9, .corpus = folder_});
    EXPECT_EQ(executor_.calls.at(0), found);
    EXPECT_EQ(again.findings.at(0).call, found);
    EXPECT_EQ(again.fuzz.replayed, 1);
  }
}

TEST_F(Fuzzer, NamesTheLineOfABrokenCorpus) {
  std::filesystem::create_directories(folder_);
  std::ofstream(folder_ + "/aten.cumsum.jsonl") << "\n{\"op\":";
  EXPECT_THAT([&] { fuzz({.cases = 1, .corpus = folder_}); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("aten.cumsum.jsonl:2: ")));
}

TEST_F(Fuzzer, KeepsItsFindingsWhenTheCorpusCannotBeWritten) {
  std::ofstream(folder_) << "a file, where the folder should be";
  executor_.triggers[Rule::CompositeItem] = [](const TensorValue&, std::int64_t) { return true; };
  const OperatorResult result = fuzz({.cases = 1, .corpus = folder_});
  EXPECT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.notes, testing::ElementsAre(testing::HasSubstr("cannot write")));
}

TEST_F(Fuzzer, SaysWhyThereIsNothingToDraw) {
  const OperatorResult result = fuzz_operator(info_, generator("float32[1..0]"), executor_, {});
  EXPECT_EQ(result.status(), Status::Unchecked);
  EXPECT_THAT(result.reason, testing::HasSubstr("the range 1..0 is empty"));
}

TEST_F(Fuzzer, OffersOnlyShrinksThatKeepTheConstraints) {
  Shrinkable drawn = Shrinkable::draw(generator("float32[3 * size(1), N]"), Reach::Wide, 3).value();
  int count = 0;
  for (; const auto simpler = drawn.next_simpler(); ++count) {
    EXPECT_EQ(self_of(simpler->call()).shape.at(0) % 3, 0);
    EXPECT_LE(element_count(simpler->call()), element_count(drawn.call()));
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace opvet
