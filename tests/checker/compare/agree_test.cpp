#include "checker/compare/agree.h"

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using Kind = Agreement::Kind;

/// How a random function's own result, after `spoil`, compares with it.
Kind after(const Unary& spoil, const Unary& random_function) {
  Subject subject = unary(random_function);
  subject.claims.random = true;
  const Settings settings;
  Monitor monitor;
  const Trial trial(subject, call_of(subject, {sample({32})}), settings, monitor);
  Outputs actual = trial.expected();
  actual.tensors[0] = spoil(actual.tensors[0]);
  return agree(actual, results_of(trial), Noise::Relaid).kind;
}

TEST(Agree, ARandomResultHasADtypeAndAShapeUnlessThatIsDrawnToo) {
  const Unary noisy = [](const Tensor& x) { return x + at::rand_like(x); };
  const Unary sampled = [](const Tensor& x) { return x.masked_select(at::rand_like(x) > 0.5); };
  const Unary shortened = [](const Tensor& result) { return result.slice(0, 1); };
  const Unary widened = [](const Tensor& result) { return result.to(at::kDouble); };
  EXPECT_EQ(after([](const Tensor& result) { return result + 1; }, noisy), Kind::Unrepeatable);
  EXPECT_EQ(after(widened, noisy), Kind::Differs);
  EXPECT_EQ(after(widened, sampled), Kind::Differs);
  EXPECT_EQ(after(shortened, noisy), Kind::Differs);
  EXPECT_EQ(after(shortened, sampled), Kind::Unrepeatable);
}

}  // namespace
}  // namespace opvet::testing
