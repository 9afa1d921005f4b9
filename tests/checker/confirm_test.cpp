#include "checker/confirm.h"

#include <gmock/gmock.h>

#include <functional>

#include "checker/judge/standing.h"
#include "op_registry/binding.h"

namespace opvet {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

const TensorValue kPlain{.dtype = Dtype::Float32, .shape = {2, 3}};
const TensorValue kZeroDim{.dtype = Dtype::Float32};

const TensorValue& x_of(const Call& call) { return std::get<TensorValue>(call.args.at(0)); }

/// Stands in for a library's operator that has `fault_` wherever `shows_` holds.
class Confirm : public ::testing::Test, public Executor {
 public:
  Probe probe(const Call& /*call*/, ProbeDepth /*depth*/) override { return {}; }

  OperatorResult check(const Call& call, const CheckRequest& request) override {
    requests_.push_back(request);
    OperatorResult result{.op = call.op, .calls = 1};
    if (call.op == inner_.name || (request.follows_inner_calls && dies_in_inner_call_)) {
      if (call.op != inner_.name || inner_dies_alone_)
        result.findings = {finding_on(inner_, make_call(inner_, {kPlain}, Origin::Given))};
    } else if (shows_(x_of(call), request)) {
      result.findings = {finding_on(info_, call)};
    }
    return result;
  }

 protected:
  Finding finding_on(const OperatorInfo& info, const Call& call) const {
    Finding finding = make_finding(info, {}, call, 0, fault_);
    finding.check = "meta";
    return finding;
  }

  Finding confirmed(const TensorValue& x, Origin origin, Invented invented = Invented::Nothing) {
    Call call = make_call(info_, {x}, origin);
    call.invented = invented;
    std::vector<Finding> findings = {finding_on(info_, call)};
    confirm_findings(info_, {}, *this, findings);
    return findings.at(0);
  }

  OperatorInfo info_{.name = "m::f", .arguments = {{"x", {TypeKind::Tensor}}}};
  OperatorInfo inner_{.name = "aten::g", .arguments = info_.arguments};
  Fault fault_{.rule = Rule::MetaShape, .concerns = "output 0"};
  std::function<bool(const TensorValue&, const CheckRequest&)> shows_ = [](auto&, auto&) { return true; };
  bool dies_in_inner_call_ = false;
  bool inner_dies_alone_ = false;
  std::vector<CheckRequest> requests_;
};

TEST_F(Confirm, ReplaysAFindingOnceUnderItsOwnCheck) {
  const Finding finding = confirmed(kPlain, Origin::Given);
  EXPECT_FALSE(finding.flaky);
  EXPECT_EQ(finding.severity, Severity::Error);
  ASSERT_EQ(requests_.size(), 1);
  EXPECT_EQ(requests_[0].only_check, "meta");
}

TEST_F(Confirm, MovesAFindingFromAnExoticGuessToAnOrdinaryCallThatShowsIt) {
  const Finding finding = confirmed(kZeroDim, Origin::Guessed, Invented::ZeroDim);
  EXPECT_THAT(x_of(finding.call).shape, ElementsAre(2, 3));
  EXPECT_EQ(finding.invented, Invented::Nothing);
  EXPECT_EQ(finding.standing, Standing::Ordinary);
  EXPECT_EQ(finding.severity, Severity::Error);
}

TEST_F(Confirm, LeavesANoteOnTheExoticCallIfOnlyThatShowsIt) {
  shows_ = [](const TensorValue& x, auto&) { return x.shape.empty(); };
  const Finding finding = confirmed(kZeroDim, Origin::Guessed, Invented::ZeroDim);
  EXPECT_THAT(x_of(finding.call).shape, IsEmpty());
  EXPECT_EQ(finding.severity, Severity::Note);
  EXPECT_FALSE(finding.flaky);
}

TEST_F(Confirm, KeepsOfAGuessOnlyTheDtypeAndLayoutThatTheFaultNeeds) {
  const TensorValue odd{.dtype = Dtype::BFloat16, .shape = {2, 3}, .strides = Shape{1, 2}};
  EXPECT_EQ(x_of(confirmed(odd, Origin::Guessed).call), kPlain);
  shows_ = [](const TensorValue& x, auto&) { return x.strides.has_value(); };
  const TensorValue needed = x_of(confirmed(odd, Origin::Guessed).call);
  EXPECT_EQ(needed.dtype, Dtype::Float32);
  EXPECT_EQ(needed.strides, odd.strides);
  EXPECT_EQ(x_of(confirmed(odd, Origin::Given).call), odd);
}

TEST_F(Confirm, MarksAFindingFlakyOnlyIfAFreshWorkerDoesNotShowItEither) {
  shows_ = [](auto&, const CheckRequest& request) { return request.fresh_worker; };
  EXPECT_FALSE(confirmed(kPlain, Origin::Given).flaky);
  shows_ = [](auto&, auto&) { return false; };
  const Finding finding = confirmed(kPlain, Origin::Given);
  EXPECT_TRUE(finding.flaky);
  EXPECT_EQ(finding.severity, Severity::Warning);
}

TEST_F(Confirm, DoesNotWaitForAHangAgain) {
  fault_ = {.rule = Rule::RuntimeTimeout};
  EXPECT_EQ(confirmed(kPlain, Origin::Given).severity, Severity::Error);
  EXPECT_TRUE(requests_.empty());
}

TEST_F(Confirm, ACrashIsInheritedOnlyIfTheInnerCallDiesAlone) {
  fault_ = {.rule = Rule::RuntimeCrash};
  dies_in_inner_call_ = true;
  const Finding own = confirmed(kPlain, Origin::Given);
  EXPECT_FALSE(own.inherited);
  EXPECT_EQ(own.severity, Severity::Error);
  inner_dies_alone_ = true;
  const Finding inherited = confirmed(kPlain, Origin::Given);
  EXPECT_TRUE(inherited.inherited);
  EXPECT_EQ(inherited.cause, "aten::g");
  EXPECT_EQ(inherited.severity, Severity::Warning);
}

TEST_F(Confirm, ReplaysARejectionUnderThePromiseThatMadeItAFault) {
  Finding finding{.op = "m::f", .rule = Rule::RuntimeRejects, .symptom = Symptom::Raises};
  EXPECT_EQ(request_to_replay(finding).promise, Promise::Baseline);
  finding.symptom = Symptom::Refusal;
  EXPECT_EQ(request_to_replay(finding).promise, Promise::Origin);
}

TEST_F(Confirm, WrongValuesThatOnlyAUsedWorkerShowsAreFlaky) {
  shows_ = [](const TensorValue& /*x*/, const CheckRequest& request) { return !request.fresh_worker; };
  EXPECT_FALSE(confirmed(kPlain, Origin::Given).flaky);
  fault_ = {.rule = Rule::LayoutStrided};
  EXPECT_TRUE(confirmed(kPlain, Origin::Given).flaky);
}

}  // namespace
}  // namespace opvet
