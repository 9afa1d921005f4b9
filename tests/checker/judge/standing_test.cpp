// The reasons that take an execution are in tests/checker/engine_test.cpp.
#include "checker/judge/standing.h"

#include <gmock/gmock.h>

#include "op_registry/binding.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using ::testing::HasSubstr;

const TensorValue kPlain{.dtype = Dtype::Float32, .shape = {2, 3}};
const TensorValue kDouble{.dtype = Dtype::Float64, .shape = {2, 3}};
const TensorValue kTransposed{.dtype = Dtype::Float32, .shape = {2, 3}, .strides = Shape{1, 2}};

/// A fault on a guessed call of a library's operator. Each test changes what it is about.
class StandingOfACall : public ::testing::Test {
 protected:
  Finding finding() const {
    Call call = make_call(info_, values_, origin_);
    call.invented = invented_;
    return make_finding(info_, claims_, call, 7, fault_);
  }

  /// `vouched`, `ordinary`, or `exotic: ` and the reason.
  std::string standing() const {
    const Finding made = finding();
    return std::string(name_of(made.standing)) + (made.why_exotic.empty() ? "" : ": " + made.why_exotic);
  }

  OperatorInfo info_{.name = "m::f", .arguments = {{"x", {TypeKind::Tensor}}, {"saved", {TypeKind::Tensor}}}};
  Claims claims_;
  std::vector<Value> values_ = {kPlain, kPlain};
  Origin origin_ = Origin::Guessed;
  Invented invented_ = Invented::Nothing;
  Fault fault_{.rule = Rule::LayoutStrided, .concerns = "x", .text = "is wrong"};
};

TEST_F(StandingOfACall, IsVouchedIfGivenOrFromASpecAndUnchanged) {
  EXPECT_EQ(standing(), "ordinary");
  for (const Origin origin : {Origin::Given, Origin::Spec}) {
    origin_ = origin;
    EXPECT_EQ(standing(), "vouched");
  }
  invented_ = Invented::Layout;
  EXPECT_EQ(standing(), "ordinary");
}

TEST_F(StandingOfACall, GivesAGradedFindingThatKeepsTheSeedAndTheOrigin) {
  origin_ = Origin::Spec;
  invented_ = Invented::Dtype;
  Finding made = finding();
  EXPECT_EQ(made.message, "m::f is wrong");
  EXPECT_EQ(made.call.context.seed, 7);
  EXPECT_EQ(made.call.origin, Origin::Spec);
  EXPECT_EQ(made.severity, Severity::Error);
  const std::string id = made.id();
  mark_exotic(made, "nobody does this");
  EXPECT_EQ(made.severity, Severity::Warning);
  EXPECT_EQ(made.id(), id);
}

TEST_F(StandingOfACall, StaysOrdinaryUnderWhatCallersDoWithoutAThought) {
  using enum Invented;
  for (const Invented change :
       {Form, RequiresGrad, Layout, Dtype, MixedDtypes, DefaultDtype, Autocast, Values}) {
    invented_ |= change;
    EXPECT_EQ(standing(), "ordinary") << names_of(change).at(0);
  }
}

TEST_F(StandingOfACall, IsExoticUnderEachUnusualChange) {
  const std::vector<std::pair<Invented, std::string>> changes = {
      {Invented::NegBit, "neg bit"},    {Invented::ZeroDim, "0-dim"},    {Invented::Empty, "empty"},
      {Invented::DtypeKind, "complex"}, {Invented::RareDtype, "float8"}, {Invented::ExtremeValues, "NaN"}};
  origin_ = Origin::Given;
  for (const auto& [change, word] : changes) {
    invented_ = change;
    EXPECT_THAT(standing(), HasSubstr(word));
    EXPECT_EQ(finding().severity, Severity::Warning) << word;
  }
}

TEST_F(StandingOfACall, IsVouchedForTheSameValuesIfSomebodyGaveThem) {
  origin_ = Origin::Given;
  values_ = {TensorValue{.dtype = Dtype::UInt8}, TensorValue{.dtype = Dtype::Complex64, .shape = {0}}};
  EXPECT_EQ(standing(), "vouched");
}

TEST_F(StandingOfACall, CountsWhatWasMadeUpInAnIncomingGradient) {
  origin_ = Origin::Given;
  fault_.invented = Invented::Layout;
  EXPECT_EQ(standing(), "ordinary");
  EXPECT_EQ(finding().invented, Invented::Layout);
  EXPECT_EQ(finding().call.invented, Invented::Nothing);
  fault_.invented = Invented::NegBit;
  EXPECT_THAT(standing(), HasSubstr("neg bit"));
}

TEST_F(StandingOfACall, AnotherKindOfDtypeIsOrdinaryIfTheOperatorIsPointwiseOrDeclaresARule) {
  invented_ = Invented::DtypeKind;
  info_.tags = {"pointwise"};
  EXPECT_EQ(standing(), "ordinary");
  info_.tags = {};
  claims_.outputs = {{.dtype = DtypeRule{}}};
  EXPECT_EQ(standing(), "ordinary");
  invented_ |= Invented::RareDtype;
  EXPECT_THAT(standing(), HasSubstr("float8"));
}

TEST_F(StandingOfACall, IsExoticInADtypeThatOpvetChoseOutsideTheSpec) {
  origin_ = Origin::Given;
  values_ = {kDouble, kDouble};
  claims_.arguments["x"].dtypes = {Dtype::Float32};
  EXPECT_EQ(standing(), "vouched");
  invented_ = Invented::Dtype;
  EXPECT_EQ(standing(), "exotic: the dtype of x is outside the spec");
  claims_.arguments["x"].dtypes.push_back(Dtype::Float64);
  EXPECT_EQ(standing(), "ordinary");
}

TEST_F(StandingOfACall, IsExoticAgainstTheOperatorsTags) {
  values_ = {kTransposed, kPlain};
  EXPECT_EQ(standing(), "ordinary");
  info_.tags = {"needs_contiguous_strides"};
  EXPECT_THAT(standing(), HasSubstr("needs_contiguous_strides"));
  values_ = {kPlain, kPlain};
  EXPECT_EQ(standing(), "ordinary");
  info_.tags = {"generated"};
  EXPECT_THAT(standing(), HasSubstr("generated"));
}

TEST_F(StandingOfACall, OfAnOutOverloadIsExoticForComplianceAlone) {
  info_.arguments[1].written = info_.arguments[1].keyword_only = true;
  EXPECT_EQ(standing(), "ordinary");
  fault_.rule = Rule::CompositeWrite;
  EXPECT_THAT(standing(), HasSubstr("out= overload"));
  info_.arguments[1].is_state = true;
  EXPECT_EQ(standing(), "ordinary");
}

TEST_F(StandingOfACall, OfABackwardOperatorIsExoticInALayoutThatItsForwardNeverSaves) {
  values_ = {kPlain, kTransposed};
  EXPECT_EQ(standing(), "ordinary");
  info_.name = "m::f_backward";
  EXPECT_EQ(standing(), "ordinary");  // It takes no gradient, so it is only named like one.
  info_.arguments[0].name = "grad";
  EXPECT_EQ(standing(), "exotic: its forward does not hand it saved in this layout");
  origin_ = Origin::Given;
  EXPECT_EQ(standing(), "vouched");
  invented_ = Invented::Layout;
  values_ = {kTransposed, kPlain};
  EXPECT_EQ(standing(), "ordinary");
}

TEST_F(StandingOfACall, OfABackwardOperatorFollowsTheSchemaOfItsForward) {
  info_ = get_operator("aten::adaptive_max_pool2d_backward");
  TensorValue indices = kTransposed;
  indices.dtype = Dtype::Int64;
  values_ = {kPlain, kPlain, indices};
  EXPECT_THAT(standing(), HasSubstr("does not hand it indices"));
  indices.strides.reset();
  values_ = {kTransposed, kTransposed, indices};
  EXPECT_EQ(standing(), "ordinary");
}

TEST_F(StandingOfACall, OfABackwardOperatorIsExoticOnAMixOfDtypesThatNobodyGave) {
  values_ = {kPlain, kDouble};
  EXPECT_EQ(standing(), "ordinary");
  info_.name = "m::f_bwd";
  info_.arguments[0].name = "dy";
  EXPECT_THAT(standing(), HasSubstr("these dtypes"));
  origin_ = Origin::Given;
  EXPECT_EQ(standing(), "vouched");
}

TEST_F(StandingOfACall, IsExoticIfItIsAGuessFromWhichTheOperatorNeverReturned) {
  fault_ = {.rule = Rule::RuntimeCrash, .never_returned = true};
  EXPECT_THAT(standing(), HasSubstr("never accepted"));
  invented_ = Invented::RequiresGrad;
  EXPECT_EQ(standing(), "ordinary");
  invented_ = Invented::Nothing;
  origin_ = Origin::Spec;
  EXPECT_EQ(standing(), "vouched");
}

TEST_F(StandingOfACall, IsExoticIfTheCheckHasADoubtAndNobodyGaveIt) {
  fault_.doubt = "tracers see it otherwise";
  EXPECT_EQ(standing(), "exotic: tracers see it otherwise");
  origin_ = Origin::Given;
  EXPECT_EQ(standing(), "vouched");
}

TEST_F(StandingOfACall, IsExoticIfGuessedOffsetsCouldExplainTheFault) {
  values_ = {kPlain, TensorValue{.dtype = Dtype::Int64, .shape = {3}}};
  info_.arguments[1].name = "row_offsets";
  EXPECT_EQ(standing(), "ordinary");
  fault_.could_be_misuse = true;
  EXPECT_EQ(standing(), "exotic: row_offsets was guessed, and may not fit the other arguments");
  origin_ = Origin::Spec;
  EXPECT_EQ(standing(), "vouched");
  origin_ = Origin::Guessed;
  values_[1] = kPlain;  // As those of a deformable convolution.
  EXPECT_EQ(standing(), "ordinary");
}

TEST_F(StandingOfACall, IsExoticIfAGuessedPermutationIsAMatrix) {
  info_.arguments[1].name = "permute";
  values_ = {kPlain, TensorValue{.dtype = Dtype::Int64, .shape = {3}}};
  EXPECT_EQ(standing(), "ordinary");
  values_[1] = TensorValue{.dtype = Dtype::Int64, .shape = {3, 2}};
  EXPECT_THAT(standing(), HasSubstr("more than one dimension"));
}

}  // namespace
}  // namespace opvet
