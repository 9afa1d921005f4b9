#include <set>

#include "op_registry/spec/arithmetic.h"
#include "op_registry/spec/draft.h"
#include "support.h"

namespace opvet::test {
namespace {

using testing::HasSubstr;

const std::string kLinear = R"toml(
  [[operator]]
  name = "aten::linear"
  let.K = "4 * size()"
  args.input = "floating[N, K]"
  args.weight = "floating[M, K]"
  args.bias = "None | floating[M]"
  require = "M != 3")toml";

std::unique_ptr<Generator> generator_of(const std::string& spec, const std::string& op, Executor& executor) {
  return make_spec_generator(get_operator(op), SpecSet::from_text(spec, "a.toml"), executor, 0);
}

TEST(SpecGenerator, KeepsTheConstraintsWhileItDrawsWidely) {
  std::set<Dtype> dtypes;
  std::set<std::int64_t> rows;
  const auto calls = wide_draws(kLinear, "aten::linear", 400);
  ASSERT_GT(calls.size(), 250);
  for (const auto& call : calls) {
    const TensorValue& input = as_tensor(call[0]);
    const TensorValue& weight = as_tensor(call[1]);
    EXPECT_EQ(input.shape[1] % 4, 0);
    EXPECT_EQ(input.shape[1], weight.shape[1]);
    EXPECT_NE(weight.shape[0], 3);
    EXPECT_EQ(input.dtype, weight.dtype);
    dtypes.insert(input.dtype);
    rows.insert(input.shape[0]);
  }
  EXPECT_EQ(dtypes.size(), 4);
  EXPECT_EQ(*rows.begin(), 0);
  EXPECT_GT(*rows.rbegin(), 32);
}

TEST(SpecGenerator, SamplesAFullCallFirstAndThenTheEdgeCases) {
  ScriptedExecutor executor;
  const auto generator = generator_of(kLinear, "aten::linear", executor);
  const std::vector<Call> samples = generator->samples(0);
  ASSERT_EQ(samples.at(0).args.size(), 3);
  EXPECT_EQ(samples[0].origin, Origin::Spec);
  EXPECT_GT(element_count(as_tensor(samples[0].args[0]).shape), 0);
  EXPECT_TRUE(std::ranges::any_of(samples, [](const Call& call) { return call.args.size() == 2; }));
  EXPECT_TRUE(std::ranges::any_of(samples, [](const Call& call) {
    return element_count(as_tensor(call.args[0]).shape) * element_count(as_tensor(call.args[1]).shape) == 0;
  }));
  EXPECT_EQ(generator->samples(0), samples);
  EXPECT_NE(generator->samples(1), samples);
}

TEST(SpecGenerator, TakesAnArgumentFromAnotherOperatorsOutput) {
  ScriptedExecutor executor;
  const TensorValue output{.shape = {1}, .data = std::vector{0.25}};
  executor.answer.outputs = {output};
  const std::string spec = R"toml(
    [[operator]]
    name = "aten::tanh_backward"
    let.self = "float32[7]"
    args.output = "aten::tanh(...)"
    args.grad_output = "like(output)")toml";
  SeededChooser chooser(0);
  const Call call = generator_of(spec, "aten::tanh_backward", executor)->draw(chooser, Reach::Small).value();
  EXPECT_EQ(call.args.at(1), Value(output));
  EXPECT_EQ(executor.probed.at(0).op, "aten::tanh");
  EXPECT_EQ(describe(executor.probed[0].args.at(0)), "float32[7]");
}

TEST(SpecGenerator, SaysWhyItHasNoSamples) {
  ScriptedExecutor executor;
  const auto impossible =
      generator_of("[[operator]]\nname = 'aten::sin'\nargs.self = 'float32[3..2]'", "aten::sin", executor);
  EXPECT_TRUE(impossible->samples(0).empty());
  EXPECT_THAT(impossible->failure(), HasSubstr("a.toml:3: the range 3..2 is empty"));
}

TEST(SpecGenerator, HandsOnTheCallsThatTheOperatorRejectsButNotThoseThatKillIt) {
  ScriptedExecutor executor;
  executor.answer = {.answer = Probe::Answer::Died};
  EXPECT_TRUE(generator_of(kLinear, "aten::linear", executor)->samples(0).empty());

  executor.answer = {.error = "too wide"};
  executor.probed.clear();
  const auto rejected = generator_of(kLinear, "aten::linear", executor);
  const std::vector<Call> samples = rejected->samples(0);
  EXPECT_FALSE(samples.empty());
  EXPECT_EQ(samples, executor.probed);
  EXPECT_THAT(rejected->failure(), HasSubstr("(a.toml:2): too wide"));
}

TEST(DraftSpec, NamesTheSizesThatWentTogetherAndKeepsTheRest) {
  const OperatorInfo& info = get_operator("aten::linear");
  const auto call = [&](std::int64_t rows, std::int64_t inner, Value bias) {
    return make_call(info,
                     {TensorValue{.shape = {rows, inner}}, TensorValue{.shape = {5, inner}}, std::move(bias)},
                     Origin::Given);
  };
  const TensorValue bias{.shape = {5}};
  const std::string text = draft_spec(info, {call(2, 3, bias), call(6, 2, bias), call(2, 2, None{})});
  EXPECT_THAT(text, HasSubstr("args.input = \"float32[2 * N1, N2]\"\nargs.weight = \"float32[5, N2]\"\n"
                              "args.bias = \"float32[5] | None\"\n"));
  EXPECT_EQ(wide_draws(draft_spec_header() + text, "aten::linear", 20).size(), 20);
}

TEST(DraftSpec, WritesEveryKindOfValueSoThatItReadsBack) {
  const OperatorInfo& info = get_operator("aten::pad");
  const std::vector<Value> values = {TensorValue{.shape = {2}}, List{std::int64_t{-1}, std::int64_t{2}},
                                     std::string("it's\\"), 2.0};
  const std::string text = draft_spec_header() + draft_spec(info, {make_call(info, values, Origin::Given)});
  const std::vector<Value> drawn = wide_draws(text, "aten::pad", 1).at(0);
  EXPECT_TRUE(std::equal(values.begin() + 1, values.end(), drawn.begin() + 1));
}

TEST(DraftSpec, LeavesCallsToGuessingIfTheOperatorRejectsItsOwn) {
  const OperatorInfo& info = get_operator("aten::tril");
  const std::vector<Call> calls = {{.op = info.name, .args = {TensorValue{.shape = {2, 2}}}}};
  ScriptedExecutor executor;
  EXPECT_TRUE(generates_calls(SpecSet::from_text(draft_spec(info, calls, &executor), "a.toml"), info));
  executor.answer = {.error = "too wide"};
  const std::string text = draft_spec(info, calls, &executor);
  EXPECT_THAT(text, HasSubstr("too wide\n# args.self = "));
  EXPECT_FALSE(generates_calls(SpecSet::from_text(text, "a.toml"), info));
}

TEST(DraftSpec, LeavesWhatWasGuessedCommentedOut) {
  const OperatorInfo& info = get_operator("aten::tril");
  const std::string text = draft_spec(
      info, {{.op = info.name, .args = {TensorValue{.shape = {2, 2}}}, .origin = Origin::Guessed}});
  EXPECT_THAT(text, HasSubstr("# args.self = \"float32[2, 2]\""));
  EXPECT_FALSE(generates_calls(SpecSet::from_text(text, "a.toml"), info));
}

TEST(DraftSpec, LoadsEvenWithoutAnAcceptedCall) {
  const OperatorInfo& info = get_operator("aten::tril");
  const std::string text = draft_spec_header() + draft_spec(info, {});
  EXPECT_THAT(text, HasSubstr("# args.self = \"floating[N, C]\""));
  EXPECT_FALSE(generates_calls(SpecSet::from_text(text, "a.toml"), info));
}

}  // namespace
}  // namespace opvet::test
