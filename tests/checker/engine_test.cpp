#include <stdexcept>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Subject raising(const std::function<void()>& action) {
  return unary([=](const Tensor& x) {
    action();
    return x.clone();
  });
}

void refuse() { TORCH_CHECK(false, "x must be 2-D"); }
void fail_an_assertion() { TORCH_INTERNAL_ASSERT(false); }
void miss_a_key() { throw std::out_of_range("no such key"); }

/// The result of one call's plain run.
OperatorResult under_promise(const Subject& subject, Promise promise) {
  OperatorResult result;
  Monitor monitor;
  check_call(subject, call_of(subject, {vector3()}), only({"runtime"}), {.promise = promise}, monitor,
             [&](OperatorResult part) { merge(result, std::move(part)); });
  return result;
}

TEST(Rejects, ARefusalOfAVouchedCallIsAWarningAndOfAGuessIsOnlyCounted) {
  const Subject subject = raising(refuse);
  for (const Origin origin : {Origin::Given, Origin::Spec}) {
    const OperatorResult result = vet_call(subject, call_of(subject, {vector3()}, origin), "runtime");
    ASSERT_THAT(found(result), ElementsAre("warning runtime/rejects"));
    EXPECT_THAT(result.findings[0].message, HasSubstr("x must be 2-D"));
    EXPECT_EQ(result.status(), Status::Unchecked);
  }
  const OperatorResult guessed = vet_guess(subject, {vector3()}, "runtime");
  EXPECT_THAT(guessed.findings, IsEmpty());
  EXPECT_EQ(guessed.rejected, 1);
  EXPECT_EQ(guessed.status_reason(), "x must be 2-D");
}

TEST(Rejects, AnAccidentOnAVouchedCallIsAnError) {
  EXPECT_THAT(found(vet(raising(fail_an_assertion), {vector3()}, "runtime")),
              ElementsAre("error runtime/rejects c10::Error"));
  EXPECT_THAT(found(vet(raising(miss_a_key), {vector3()}, "runtime")),
              ElementsAre("error runtime/rejects std::exception"));
  EXPECT_EQ(answer(vet(raising([] {}), {vector3()}, "runtime"), "runtime"), "pass");
}

TEST(Rejects, AnAccidentOnAGuessThatWasNeverAcceptedIsAtMostANote) {
  EXPECT_THAT(found(vet_guess(raising(fail_an_assertion), {vector3()}, "runtime")),
              ElementsAre("note runtime/rejects c10::Error"));
  EXPECT_THAT(found(vet_guess(raising(miss_a_key), {vector3()}, "runtime")), IsEmpty());
}

TEST(Rejects, AnAssertionOnAnOrdinaryVariantIsAnErrorAndARefusalThereIsNothing) {
  const auto in_double = [](void (*action)()) {
    return unary([=](const Tensor& x) {
      if (x.scalar_type() == at::kDouble) action();
      return x.clone();
    });
  };
  EXPECT_THAT(found(vet_guess(in_double(fail_an_assertion), {vector3()}, "runtime")),
              ElementsAre("error runtime/rejects c10::Error"));
  EXPECT_THAT(found(vet(in_double(refuse), {vector3()}, "runtime")), IsEmpty());
}

TEST(Rejects, ARefusalIsAnErrorIfTheBaselineKnowsThatTheCallWasAccepted) {
  EXPECT_THAT(found(under_promise(raising(refuse), Promise::Baseline)), ElementsAre("error runtime/rejects"));
  EXPECT_THAT(found(under_promise(raising(refuse), Promise::Nobody)), IsEmpty());
}

TEST(Rejects, IsNotDroppedBesideCallsThatPass) {
  const Subject subject = op("aten::t");
  const OperatorResult result = check_calls(
      subject, {call_of(subject, {sample({2, 2, 2})}), call_of(subject, {matrix2x3()})}, only({"runtime"}));
  EXPECT_THAT(found(result), ElementsAre("warning runtime/rejects"));
  EXPECT_EQ(result.calls, 1);
  EXPECT_EQ(result.rejected, 1);
}

TEST(Engine, ResultsThatAreAllNanNoneOrEmptyAreNoPass) {
  const std::vector<Unary> functions = {[](const Tensor& x) { return x * NAN; },
                                        [](const Tensor& /*x*/) { return Tensor(); },
                                        [](const Tensor& x) { return x.narrow(0, 0, 0).clone(); }};
  for (const Unary& function : functions) {
    const OperatorResult result = vet(unary(function), {vector3()}, "all");
    EXPECT_EQ(result.status(), Status::Unchecked) << ::testing::PrintToString(result.findings);
    EXPECT_THAT(result.status_reason(), HasSubstr("all NaN, None or empty"));
  }
}

TEST(Engine, OneValueOrOneCallWithValuesIsEnoughToCompare) {
  const Subject root = op("aten::sqrt");
  const Call all_nan = call_of(root, {at::full({2}, -1.0)});
  EXPECT_EQ(vet_call(root, all_nan, "composite").status(), Status::Unchecked);
  EXPECT_EQ(vet(root, {vector3()}, "composite").status(), Status::Pass);
  EXPECT_EQ(check_calls(root, {all_nan, call_of(root, {matrix2x3()})}, only({"composite"})).status(),
            Status::Pass);
}

TEST(Engine, AFaultIsStillFoundOnACallWithoutValues) {
  const Subject subject = unary([](const Tensor& x) { return x * x.sum().item<float>() * NAN; });
  EXPECT_THAT(found(vet(subject, {vector3()}, "composite")), Contains(HasSubstr("error composite/item")));
}

TEST(Engine, AnExceptionOutsideTheOperatorIsOpvetsOwnFailure) {
  Subject subject = unary([](const Tensor& x) { return x.sin(); });
  subject.compare = [](const Tensor&, const Tensor&) -> std::optional<std::string> {
    throw std::logic_error("broken comparison");
  };
  const OperatorResult result = vet(subject, {vector3()}, "composite");
  EXPECT_EQ(answer(result, "forward"), "error");
  EXPECT_EQ(result.status(), Status::Error);
  EXPECT_THAT(result.status_reason(), HasSubstr("broken comparison"));
}

TEST(Engine, RunningOutOfMemoryOutsideTheOperatorIsAGapAndNoFailure) {
  Subject subject = unary([](const Tensor& x) { return x.sin(); });
  subject.compare = [](const Tensor&, const Tensor&) -> std::optional<std::string> {
    throw std::bad_alloc();
  };
  const OperatorResult result = vet(subject, {vector3()}, "composite");
  EXPECT_EQ(result.checks.at("forward").status, Status::Unchecked);
  EXPECT_THAT(result.checks.at("forward").reason, HasSubstr("ran out of memory"));
  EXPECT_THAT(found(result), IsEmpty());
}

TEST(Engine, AGuessWhoseResultsAreNotFiniteIsExotic) {
  const Subject subject = unary([](const Tensor& x) { return x.log() + 0 * x.sum().item<float>(); });
  const Finding finding = vet_guess(subject, {vector3()}, "composite/item").findings.at(0);
  EXPECT_THAT(finding.why_exotic, HasSubstr("not finite"));
  EXPECT_EQ(finding.severity, Severity::Note);
  EXPECT_EQ(vet_guess(subject, {matrix2x3()}, "composite/item").status(), Status::Fail);
  EXPECT_EQ(vet(subject, {vector3()}, "composite/item").status(), Status::Fail);
}

}  // namespace
}  // namespace opvet::testing
