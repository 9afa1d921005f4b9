#include "op_registry/generator/guesser.h"

#include <gmock/gmock.h>

#include <set>

#include "op_registry/generator/sketch.h"
#include "tests/op_registry/generator/executors.h"

namespace opvet {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;

constexpr TypeKind kTensor = TypeKind::Tensor;

std::vector<Values> samples_for(const std::string& op, std::uint64_t seed = 0) {
  DirectExecutor executor;
  std::vector<Values> samples;
  for (const Call& call : make_guesser(get_operator(op), executor)->samples(seed)) {
    EXPECT_TRUE(executor.accepts(call));
    EXPECT_EQ(call.origin, Origin::Guessed);
    samples.push_back(bind_call(get_operator(op), call));
  }
  return samples;
}

std::set<std::string> values_of(const std::vector<Values>& calls, std::size_t argument) {
  std::set<std::string> values;
  for (const Values& call : calls) values.insert(describe(call[argument]));
  return values;
}

TEST(Guesser, SamplesStartWithUnequalSizesAndReachTheEdges) {
  const auto samples = samples_for("aten::mul.Tensor");
  const auto some = [&](auto holds) {
    return std::ranges::any_of(
        samples, [&](const Values& call) { return holds(tensor_in(call[0]), tensor_in(call[1])); });
  };
  EXPECT_EQ(tensor_in(samples[0][0]).shape, (Shape{2, 3}));
  EXPECT_TRUE(some([](auto& a, auto&) { return a.shape.empty(); }));
  EXPECT_TRUE(some([](auto& a, auto&) { return element_count(a.shape) == 0; }));
  EXPECT_TRUE(some([](auto& a, auto& b) { return a.strides && b.strides; }));
  EXPECT_TRUE(some([](auto& a, auto& b) { return a.shape.size() == 2 && b.shape.size() == 1; }));
}

TEST(Guesser, SamplesUseEachFlagStringAndOptionalBothWays) {
  const auto samples = samples_for("aten::pad_sequence");
  const auto& sequences = std::get<List>(samples[0][0]);
  EXPECT_NE(tensor_in(sequences[0]).shape, tensor_in(sequences[1]).shape);
  EXPECT_EQ(values_of(samples, 1).size(), 2);
  EXPECT_GT(values_of(samples, 2).size(), 1);
  EXPECT_THAT(values_of(samples, 3), IsSupersetOf({"\"left\"", "\"right\""}));
  EXPECT_THAT(values_of(samples_for("aten::linear"), 2),
              IsSupersetOf({describe(None{}), std::string("float32[4]")}));
}

TEST(Guesser, DataStaysInTheOperatorsDomain) {
  for (const Values& call : samples_for("aten::acosh", 5)) {
    EXPECT_THAT(std::get<1>(*tensor_in(call[0]).data), testing::Each(testing::Gt(1)));
  }
}

TEST(Guesser, TheSeedChangesTheDataAndNotTheShapes) {
  EXPECT_EQ(samples_for("aten::addmm", 1), samples_for("aten::addmm", 1));
  EXPECT_NE(samples_for("aten::addmm", 1), samples_for("aten::addmm", 2));
  EXPECT_EQ(values_of(samples_for("aten::addmm", 1), 1), values_of(samples_for("aten::addmm", 2), 1));
}

TEST(Guesser, WideCallsKeepTiedSizesAndReachRareOnes) {
  DirectExecutor executor;
  const auto guesser = make_guesser(get_operator("aten::mm"), executor);
  SeededChooser chooser(0);
  std::set<std::int64_t> inner;
  std::set<Dtype> dtypes;
  for (int i = 0; i < 400; ++i) {
    const Call call = guesser->draw(chooser, Reach::Wide).value();
    ASSERT_TRUE(executor.accepts(call));
    inner.insert(tensor_in(call.args[0]).shape[1]);
    dtypes.insert(tensor_in(call.args[0]).dtype);
  }
  EXPECT_THAT(inner, IsSupersetOf({0, 1, 17, 33}));
  EXPECT_THAT(dtypes, IsSupersetOf({Dtype::BFloat16, Dtype::Int32, Dtype::Complex64}));
}

TEST(Guesser, AnEmptyListOfOutputsIsNotTheFirstSample) {
  EXPECT_THAT(std::get<List>(samples_for("aten::gradient.scalarrayarray")[0][2]), testing::Not(IsEmpty()));
}

TEST(Guesser, NoProbeAsksForAHugeOutput) {
  FakeOperator op("lib::tile", {{"x", kTensor}, {"repeats", TypeKind::Int}}, [](const Values& call) {
    Shape shape = tensor_in(call[0]).shape;
    const Shape repeats = integers_in(call[1]);
    if (repeats.size() != shape.size() || std::ranges::any_of(repeats, [](auto count) { return count < 0; }))
      return rejected("one count for each dimension");
    std::ranges::transform(shape, repeats, shape.begin(), std::multiplies{});
    EXPECT_LT(element_count(shape), 4'000'000);
    return returned(shape);
  });
  op.info.arguments[1].type.list = true;
  const auto guesser = make_guesser(op.info, op);
  SeededChooser chooser(0);
  for (int i = 0; i < 100; ++i) op.probe(guesser->draw(chooser, Reach::Wide).value(), ProbeDepth::Forward);
}

TEST(Guesser, AKernelThatChecksNothingNeverGetsATensorThatIsTooSmall) {
  FakeOperator op("lib::blind_add", {{"_0", kTensor}, {"_1", kTensor}},
                  [](const Values& call) { return returned(tensor_in(call[0]).shape); });
  const auto guesser = make_guesser(op.info, op);
  std::vector<Call> calls = guesser->samples(0);
  SeededChooser chooser(0);
  for (int i = 0; i < 200; ++i) calls.push_back(guesser->draw(chooser, Reach::Wide).value());
  for (const Call& call : calls) EXPECT_EQ(tensor_in(call.args[0]).shape, tensor_in(call.args[1]).shape);
}

TEST(Guesser, AnUnnamedIndexHoldsOnlyValidValues) {
  FakeOperator op("lib::rows", {{"_0", kTensor}, {"_1", kTensor}}, [](const Values& call) {
    if (tensor_in(call[1]).dtype != Dtype::Int64)
      return rejected("expected scalar type Long but found Float");
    if (tensor_in(call[0]).dtype != Dtype::Float32)
      return rejected("expected scalar type Float but found Long");
    if (tensor_in(call[0]).shape.size() != 2) return rejected("the table must be 2-D");
    return returned({element_count(tensor_in(call[1]).shape), tensor_in(call[0]).shape[1]});
  });
  const auto guesser = make_guesser(op.info, op);
  ASSERT_FALSE(guesser->samples(0).empty());
  SeededChooser chooser(0);
  for (int i = 0; i < 300; ++i) {
    const std::optional<Call> call = guesser->draw(chooser, Reach::Wide);
    if (!call) continue;
    for (const std::int64_t index : std::get<0>(*tensor_in(call->args[1]).data)) {
      ASSERT_TRUE(index >= 0 && index < tensor_in(call->args[0]).shape[0]);
    }
  }
}

TEST(Guesser, AnOperatorThatAcceptsNothingIsExplainedByItsError) {
  FakeOperator op("lib::never", {{"x", kTensor}},
                  [](const Values&) { return rejected("call setup() first"); });
  const auto guesser = make_guesser(op.info, op);
  EXPECT_THAT(guesser->samples(0), IsEmpty());
  EXPECT_THAT(guesser->failure(), testing::AllOf(HasSubstr("call setup() first"), HasSubstr("spec")));
}

TEST(Guesser, AnOperatorThatAlwaysCrashesIsSoonLeftAlone) {
  FakeOperator op("lib::fatal", {{"x", kTensor}},
                  [](const Values&) { return Probe{Probe::Answer::Died, "SIGSEGV"}; });
  const auto guesser = make_guesser(op.info, op);
  EXPECT_THAT(guesser->samples(0), IsEmpty());
  EXPECT_LE(op.calls.size(), 12);
  EXPECT_THAT(guesser->failure(), HasSubstr("SIGSEGV"));
}

TEST(Guesser, CollectivesAndFileOperatorsAreNeverCalled) {
  const std::vector<std::pair<std::string, std::pair<std::string, TypeKind>>> operators = {
      {"lib::fused_all_reduce", {"y", kTensor}},    {"lib::allGather", {"y", kTensor}},
      {"lib::read_file", {"_1", TypeKind::String}}, {"lib::decode", {"video_path", TypeKind::String}},
      {"lib::save", {"_1", TypeKind::String}},      {"lib::exchange", {"group_name", TypeKind::String}},
      {"lib::apply", {"buffer_ptr", TypeKind::Int}}};
  for (const auto& [name, argument] : operators) {
    FakeOperator op(name, {{"x", kTensor}, argument}, [](const Values&) { return returned({1}); });
    const auto guesser = make_guesser(op.info, op);
    SeededChooser chooser(0);
    EXPECT_THAT(guesser->samples(0), IsEmpty());
    EXPECT_FALSE(guesser->draw(chooser, Reach::Wide));
    EXPECT_THAT(op.calls, IsEmpty()) << name;
    EXPECT_THAT(guesser->failure(), HasSubstr("no call is guessed"));
  }
}

TEST(Guesser, ItStopsAtTheFirstSignOfAFile) {
  FakeOperator op("lib::table", {{"_0", TypeKind::String}},
                  [](const Values&) { return rejected("No such file or directory"); });
  EXPECT_THAT(make_guesser(op.info, op)->samples(0), IsEmpty());
  EXPECT_EQ(op.calls.size(), 1);
}

TEST(Guesser, ANameThatOnlySoundsLikeAFileIsStillGuessed) {
  FakeOperator op("lib::load_balance_loss", {{"x", kTensor}}, [](const Values&) { return returned({}); });
  std::vector<Shape> shapes;
  for (const Call& call : make_guesser(op.info, op)->samples(0))
    shapes.push_back(tensor_in(call.args[0]).shape);
  EXPECT_THAT(shapes, Contains(Shape{2, 3}));
}

}  // namespace
}  // namespace opvet
