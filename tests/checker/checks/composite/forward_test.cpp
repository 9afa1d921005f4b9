#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/autocast_mode.h>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;

at::Tensor values() { return at::tensor({0.5F, -1.5F, 2.F}); }
Settings composite() { return only({"composite"}); }
OperatorResult check(const TensorFunction& function, std::size_t count = 1) {
  Tensors tensors;
  while (tensors.size() < count) tensors.push_back(values());
  return check_function(function, tensors, composite());
}

void expect_clean(const OperatorResult& result) {
  EXPECT_THAT(rules_of(result), IsEmpty());
  EXPECT_EQ(result.checks.at("forward").status, Status::Pass);
  EXPECT_EQ(result.checks.at("mode").status, Status::Pass);
}

TEST(Forward, ComparesEveryChoiceWithListElementsOneByOne) {
  const OperatorResult result = check_op("aten::cat", {Tensors{values(), values(), values()}}, composite());
  expect_clean(result);
  EXPECT_EQ(result.checks.at("forward").runs, 8);
  EXPECT_EQ(result.checks.at("mode").runs, 1);
  EXPECT_EQ(result.checks.at("backward").runs, 16);
  EXPECT_EQ(result.checks.at("forward-ad").runs, 64);
}

TEST(Forward, SaysWhenTheChoicesWereNotExhaustive) {
  Tensors many;
  while (many.size() < 11) many.push_back(at::ones({1}, at::kLong));
  EXPECT_THAT(check_op("aten::cat", {many}, composite()).checks.at("forward").reason,
              HasSubstr("cover every pair"));
}

TEST(Forward, NamesTheArgumentTheLineAndTheCallsThatLeadToAWrite) {
  const int line = __LINE__ + 1;
  const auto writes = [](const Tensors& t) { return Tensors{at::zeros({3}).add_(t[1]) + t[0]}; };
  const OperatorResult result = check(writes, 2);
  ASSERT_THAT(rules_of(result), ElementsAre("composite/write"));
  const Finding& finding = result.findings[0];
  EXPECT_EQ(finding.check, "forward");
  EXPECT_THAT(finding.wrapped, ElementsAre("b"));
  EXPECT_THAT(finding.choices.failing, ElementsAre("01", "11"));
  EXPECT_THAT(finding.trace, ElementsAre("aten::zeros", "aten::add_.Tensor"));
  EXPECT_THAT(finding.location.file, EndsWith("forward_test.cpp"));
  EXPECT_EQ(finding.location.line, line);
}

TEST(Forward, AWriteAndTheWriteOfItsTangentAreOneFinding) {
  const OperatorResult result = check([](const Tensors& t) { return Tensors{t[0].clone().add_(t[1])}; }, 2);
  ASSERT_THAT(rules_of(result), ElementsAre("composite/write"));
  EXPECT_EQ(result.findings[0].concerns, "aten::add_.Tensor");
  EXPECT_EQ(result.checks.at("forward-ad").status, Status::Fail);
}

TEST(Forward, FindsWritesThroughOutAndWithinLists) {
  const auto through_out = [](const Tensors& t) {
    at::Tensor out = at::empty({3});
    return Tensors{at::sin_out(out, t[0].detach())};
  };
  const auto within_list = [](bool crossed) {
    return [crossed](const Tensors& t) {
      const Tensors targets = {t[0].detach().clone(), at::zeros({3})};
      at::_foreach_add_(targets,
                        crossed ? Tensors{values(), t[0].detach()} : Tensors{t[0].detach(), values()});
      return targets;
    };
  };
  EXPECT_THAT(rules_of(check(through_out)), ElementsAre("composite/write"));
  EXPECT_THAT(rules_of(check(within_list(true))), ElementsAre("composite/write"));
  expect_clean(check(within_list(false)));
}

TEST(Forward, FindsAFaultThatTheOperatorWouldSwallow) {
  const auto swallows = [](const Tensors& t) {
    try {
      return Tensors{t[0] * t[0].sum().item<float>() * t[0].const_data_ptr<float>()[0]};
    } catch (...) {
      return t;
    }
  };
  EXPECT_THAT(rules_of(check(swallows)), ElementsAre("composite/item", "composite/data"));
}

TEST(Forward, ListsEverySiteOfOneFault) {
  const auto twice = [](const Tensors& t) {
    const auto first = t[0][0].item<float>();
    const auto second = t[0][1].item<float>();
    return Tensors{t[0] * first * second};
  };
  const OperatorResult result = check(twice);
  ASSERT_THAT(rules_of(result), ElementsAre("composite/item"));
  ASSERT_EQ(result.findings[0].other_sites.size(), 1);
  EXPECT_EQ(result.findings[0].other_sites[0].line, result.findings[0].location.line + 1);
}

TEST(Forward, NamesTheInnerCompositeAsTheCause) {
  const auto narrows = [](const Tensors& t) { return Tensors{at::narrow(t[0], 0, t[0].argmin(), 1)}; };
  EXPECT_EQ(check(narrows).findings.at(0).cause, "aten::narrow.Tensor");
}

TEST(Forward, FindsTheLineThatChangesMetadata) {
  const int line = __LINE__ + 3;
  const auto reshapes = [](const Tensors& t) {
    const at::Tensor copy = t[0].detach().clone();
    copy.unsafeGetTensorImpl()->set_sizes_contiguous({1, 3});
    return Tensors{copy};
  };
  const OperatorResult result = check(reshapes);
  ASSERT_THAT(rules_of(result), ElementsAre("composite/metadata"));
  EXPECT_EQ(result.findings[0].location.line, line);
}

TEST(Forward, FindsOtherValuesDtypesShapesAndExceptions) {
  const std::vector<std::pair<std::function<at::Tensor(const at::Tensor&)>, std::string>> branches = {
      {[](const at::Tensor& x) { return x + 5e-5; }, "differs in 3 of 3"},
      {[](const at::Tensor& x) { return x.to(at::kDouble); }, "has dtype float64"},
      {[](const at::Tensor& x) { return x.unsqueeze(0); }, "has shape [1,3]"},
      {[](const at::Tensor& x) { return x.view({7}); }, "raises only when wrapped"},
  };
  for (const auto& [branch, text] : branches) {
    const OperatorResult result = check(
        [&](const Tensors& t) { return Tensors{at::isTensorSubclassLike(t[0]) ? branch(t[0]) : t[0] + 0}; });
    ASSERT_THAT(rules_of(result), ElementsAre("composite/result"));
    EXPECT_THAT(result.findings[0].message, HasSubstr(text));
  }
}

TEST(Forward, AnotherOrderOfRoundingIsNoFault) {
  const auto cancels = [](const Tensors& t) {
    const at::Tensor large = at::tensor({1000.F, 0.F, 0.F});
    const at::Tensor x = t[0] / 3 + large.flip(0);
    return Tensors{at::isTensorSubclassLike(x) ? x + large - large : x};
  };
  const OperatorResult result = check(cancels);
  expect_clean(result);
  EXPECT_THAT(result.checks.at("forward").reason, HasSubstr("rounded differently"));
}

TEST(Forward, ACallerCanSupplyTheComparison) {
  Subject subject = function_subject(
      [](const Tensors& t) { return Tensors{at::isTensorSubclassLike(t[0]) ? -t[0] : +1 * t[0]}; }, 1);
  EXPECT_THAT(rules_of(vet(subject, {values()}, "composite")), Contains("composite/result"));
  subject.compare = [](const at::Tensor& a, const at::Tensor& b) {
    return at::equal(a.abs(), b.abs()) ? std::nullopt : std::optional<std::string>("differs");
  };
  expect_clean(vet(subject, {values()}, "composite"));
}

TEST(Mode, FindsWhatIsDoneToTheResultsOfFactories) {
  const OperatorResult result =
      check([](const Tensors& t) { return Tensors{at::empty({0}).resize_({3}).fill_(1) * t[0]}; });
  ASSERT_THAT(rules_of(result), ElementsAre("composite/resize"));
  EXPECT_EQ(result.findings[0].check, "mode");
  EXPECT_EQ(result.checks.at("forward").status, Status::Pass);
  expect_clean(check([](const Tensors& t) { return Tensors{at::tensor({1.F, 2.F, 3.F}) * t[0]}; }));
}

TEST(Traps, AnOperatorMayWriteItsOwnSelfAndResizeItsOwnOut) {
  const OperatorResult in_place = check_op("aten::add_.Tensor", {values(), values()}, composite());
  expect_clean(in_place);
  EXPECT_EQ(in_place.checks.at("forward").runs, 3);
  EXPECT_EQ(in_place.checks.at("backward").status, Status::Pass);
  expect_clean(
      check_op("aten::matmul.out", {at::ones({2, 2, 3}), at::ones({3, 2}), at::empty({0})}, composite()));
}

TEST(Traps, ItemResizeAndSetAreExemptWhenTheyAreUnderTest) {
  expect_clean(check_op("aten::item", {at::ones({})}, composite()));
  expect_clean(check_op("aten::_local_scalar_dense", {at::ones({})}, composite()));
  expect_clean(check_op("aten::resize_", {values(), std::vector<std::int64_t>{5}}, composite()));
  expect_clean(check_op("aten::set_.source_Tensor", {values(), at::ones({2})}, composite()));
}

TEST(Traps, UninitialisedAndRandomResultsRepeat) {
  expect_clean(check_op("aten::empty_like", {at::ones({64})}, composite()));
  expect_clean(check(
      [](const Tensors& t) { return Tensors{at::dropout(t[0].repeat(20), 0.5, true) + at::randn({60})}; }));
}

TEST(Traps, ResultsThatNeverRepeatAreInconclusiveNotWrong) {
  int count = 0;
  const OperatorResult result = check([&](const Tensors& t) { return Tensors{t[0] + ++count}; });
  EXPECT_THAT(rules_of(result), IsEmpty());
  EXPECT_EQ(result.checks.at("forward").status, Status::Inconclusive);
}

TEST(Traps, AResultThatCannotBeWrappedIsNeitherAFindingNorASilentPass) {
  const OperatorResult result =
      check([](const Tensors& t) { return Tensors{t[0].to_sparse().to_dense().add_(t[0])}; });
  EXPECT_THAT(rules_of(result), IsEmpty());
  EXPECT_EQ(result.checks.at("forward").status, Status::Inconclusive);
  EXPECT_THAT(result.checks.at("forward").reason, AllOf(HasSubstr("sparse"), HasSubstr("cannot be wrapped")));
}

TEST(Traps, TheAutocastCacheLeaksNoWrapperIntoTheNextRun) {
  const at::Tensor weight = at::ones({3, 3}).requires_grad_();
  bool leaked = false;
  const auto multiplies = [&](const Tensors& t) {
    at::autocast::set_autocast_enabled(at::kCPU, true);
    const at::Tensor product = at::mm(t[0].view({1, 3}), weight);
    leaked = leaked || (at::isTensorSubclassLike(product) && !at::isTensorSubclassLike(t[0]));
    return Tensors{product};
  };
  expect_clean(check(multiplies));
  EXPECT_FALSE(leaked);
  EXPECT_FALSE(at::autocast::is_autocast_enabled(at::kCPU));
}

TEST(Forward, ABranchForSubclassesMayOverflowButNotDivideByZero) {
  const auto scaled_by = [](double factor) {
    const auto function = [=](const Tensors& t) {
      return Tensors{at::isTensorSubclassLike(t[0]) ? t[0] * factor * factor / factor / factor : t[0] * 1};
    };
    return check_function(function, {at::ones({2})},
                          {.rules = RuleSet::parse({"composite"}), .variants = false});
  };
  EXPECT_THAT(rules_of(scaled_by(1e30)), IsEmpty());
  EXPECT_THAT(rules_of(scaled_by(0)), ElementsAre("composite/result"));
}

}  // namespace
}  // namespace opvet::testing
