#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <c10/core/DefaultDtype.h>
#include <torch/library.h>

#include <deque>
#include <random>

#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

std::vector<std::string> faults(const Unary& function, const std::string& rules,
                                const Tensor& x = matrix2x3()) {
  return found(vet(unary(function), {x}, rules));
}

/// Its state is outside PyTorch's generator, as a scheduler's is.
double unseeded() {
  static std::minstd_rand engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp,bugprone-random-generator-seed)
  return std::uniform_real_distribution<double>()(engine);
}

TEST(Determinism, UnsteadyResultsAreOneFindingAmongAllRules) {
  const OperatorResult result =
      vet(unary([](const Tensor& x) { return x + unseeded(); }), {matrix2x3()}, "all");
  EXPECT_THAT(found(result), ElementsAre("error state/nondeterministic"));
}

TEST(Determinism, ADeclarationOrAnotherOrderOfASumIsNoFault) {
  Subject declared = unary([](const Tensor& x) { return x + unseeded(); });
  declared.claims.random = true;
  EXPECT_EQ(answer(vet(declared, {vector3()}, "state/nondeterministic"), "determinism"), "not-applicable");
  const auto cancelling = [](const Tensor& x) {
    const Tensor terms = at::cat({x * 1000, x * -1000}).roll(static_cast<std::int64_t>(unseeded() * 64));
    Tensor total = x.new_zeros({});
    for (const Tensor& term : terms.unbind()) total = total + term;
    return total + 1;
  };
  EXPECT_THAT(faults(cancelling, "state/nondeterministic", sample({32})), IsEmpty());
}

TEST(Determinism, AGuessWhoseResultOverlapsItselfIsDoubtful) {
  const Subject subject = unary([](const Tensor& x) { return (x + unseeded()).expand({2, 3}); });
  EXPECT_THAT(found(vet_guess(subject, {vector3()}, "state/nondeterministic")),
              ElementsAre("warning state/nondeterministic"));
}

TORCH_LIBRARY(racing, m) {
  m.def("fill_view(Tensor x, int[] size, int[] stride) -> Tensor",
        [](const Tensor& x, at::IntArrayRef /*size*/, at::IntArrayRef /*stride*/) { return x + unseeded(); });
}

TEST(Determinism, AGuessedViewThatOverlapsItselfIsDoubtful) {
  const auto with_strides = [](const Shape& stride) {
    return found(
        vet_guess(op("racing::fill_view"), {sample({4}), Shape{2, 2}, stride}, "state/nondeterministic"));
  };
  EXPECT_THAT(with_strides({1, 1}), ElementsAre("warning state/nondeterministic"));
  EXPECT_THAT(with_strides({2, 1}), ElementsAre("error state/nondeterministic"));
}

TEST(Determinism, BackwardMustRepeatToo) {
  const Subject subject =
      with_backward([](const Tensor& x) { return x * 2; },
                    [](const Tensor& /*x*/, const Tensor& grad) { return grad * unseeded(); });
  EXPECT_THAT(found(vet(subject, {vector3()}, "state/nondeterministic")),
              ElementsAre("error state/nondeterministic"));
}

TEST(Determinism, ALargeCallMustGiveTheSameWithSeveralThreads) {
  const auto total = [](bool joins) {
    return [=](const Tensor& x) {
      const Tensors shares = x.abs().chunk(at::get_num_threads());
      return (joins ? at::cat(shares) : shares.front()).sum();
    };
  };
  EXPECT_THAT(faults(total(false), "state/nondeterministic", sample({10000})),
              ElementsAre("error state/nondeterministic threads"));
  EXPECT_THAT(faults(total(true), "state/nondeterministic", sample({10000})), IsEmpty());
}

TEST(History, AnOutputBufferMustNotBeReusedButScratchSpaceMay) {
  const Tensor buffer = at::zeros({2, 3});
  const auto fill = [&](const Tensor& x) { return buffer.copy_(x.detach() + 1); };
  EXPECT_THAT(faults(fill, "state"), ElementsAre("error state/history output 0"));
  EXPECT_THAT(faults([&](const Tensor& x) { return fill(x).clone(); }, "state"), IsEmpty());
}

TEST(History, ACacheMustNoticeAWriteToItsArgument) {
  const auto cached = [](bool reads_version) {
    return [=, key = Tensor(), version = std::int64_t{0}, result = Tensor()](const Tensor& x) mutable {
      if (!x.is_same(key) || (reads_version && x._version() != version)) result = x.detach().sin();
      key = x;
      version = x._version();
      return result.clone();
    };
  };
  EXPECT_THAT(faults(cached(false), "state"), ElementsAre("error state/history stale"));
  EXPECT_THAT(faults(cached(true), "state"), IsEmpty());
}

TEST(History, ACacheByAddressIsFoundThoughAddressesComeBack) {
  std::map<const void*, Tensor> packed;
  const auto scale = [&](const Tensors& in) {
    return Tensors{in[0] * packed.try_emplace(in[1].const_data_ptr(), in[1].detach().clone()).first->second};
  };
  EXPECT_THAT(
      found(check_function(scale, {vector3(), vector3()}, as_written({"state/history", "state/global"}))),
      ElementsAre("error state/history stale"));
}

TEST(History, AResultMayHoldOnToItsArgument) {
  const auto sparse = [](const Tensor& x) {
    return at::sparse_coo_tensor(at::arange(3).unsqueeze(0), x, {3});
  };
  EXPECT_THAT(faults(sparse, "state/history", vector3()), IsEmpty());
  EXPECT_THAT(faults([](const Tensor& x) { return x.t(); }, "state/history"), IsEmpty());
}

TEST(History, BackwardMustNotReadWhatALaterForwardLeft) {
  Tensor last;
  const auto forward = [&](const Tensor& x) { return (last = x.detach().clone()) * x; };
  const Subject shared =
      with_backward(forward, [&](const Tensor& /*x*/, const Tensor& grad) { return 2 * last * grad; });
  const Subject own =
      with_backward(forward, [](const Tensor& x, const Tensor& grad) { return 2 * x * grad; });
  EXPECT_THAT(found(vet(shared, {vector3()}, "state")), ElementsAre("error state/history backward"));
  EXPECT_THAT(found(vet(own, {vector3()}, "state")), IsEmpty());
}

TEST(History, ATableThatGrowsMustKeepItsValues) {
  const auto with_table = [](bool depends_on_length) {
    return [=, table = at::zeros({0})](const Tensor& x) mutable {
      if (table.size(0) < x.size(0)) table = at::arange(x.size(0)) / (depends_on_length ? x.size(0) : 8);
      return x + table.slice(0, 0, x.size(0));
    };
  };
  EXPECT_THAT(rules_of(vet(unary(with_table(true)), {vector3()}, "state")), ElementsAre("state/history"));
  EXPECT_THAT(faults(with_table(false), "state", vector3()), IsEmpty());
}

TEST(Global, ASettingMustBePutBack) {
  const auto leaves_off = [](const Tensor& x) {
    c10::GradMode::set_enabled(false);
    return x + 1;
  };
  const auto guarded = [](const Tensor& x) {
    const c10::NoGradGuard no_grad;
    return x + 1;
  };
  EXPECT_THAT(faults(leaves_off, "state/global"), ElementsAre("error state/global grad mode"));
  EXPECT_THAT(faults(guarded, "state/global"), IsEmpty());
}

TEST(Global, PuttingBackTheUsualValueIsNotPuttingBackTheCallers) {
  const auto turns_on = [](const Tensor& x) {
    c10::GradMode::set_enabled(true);
    return x + 1;
  };
  EXPECT_THAT(faults(turns_on, "state/global"), ElementsAre("error state/global grad mode"));
}

TEST(Global, ReseedingWithTheCallsOwnSeedIsSeenAndDrawingIsNoChange) {
  const auto reseeds = [](const Tensor& x) {
    at::manual_seed(0);
    return x + at::rand_like(x);
  };
  EXPECT_THAT(faults(reseeds, "state/global"),
              ElementsAre("error state/global the seed of the default generator"));
  EXPECT_THAT(faults([](const Tensor& x) { return x + at::rand_like(x); }, "state"), IsEmpty());
}

TEST(Global, WhatBackwardChangesIsFoundAndPutBack) {
  const auto backward = [](const Tensor& /*x*/, const Tensor& grad) {
    at::globalContext().setUserEnabledMkldnn(false);
    return grad;
  };
  EXPECT_THAT(
      found(vet(with_backward([](const Tensor& x) { return x + 1; }, backward), {vector3()}, "state/global")),
      ElementsAre("error state/global the use of mkldnn"));
  EXPECT_TRUE(at::globalContext().userEnabledMkldnn());
}

TEST(Leak, AListThatGrowsLeaksAndABoundedOneDoesNot) {
  const auto keeping = [](std::size_t most) {
    return [=, kept = std::deque<Tensor>()](const Tensor& x) mutable {
      kept.push_back(x.detach().clone());
      if (kept.size() > most) kept.pop_front();
      return x + 1;
    };
  };
  EXPECT_EQ(answer(vet(unary(keeping(SIZE_MAX)), {vector3()}, "state/leak"), "leak"),
            "fail; f keeps 12 more bytes of tensors after each call");
  EXPECT_EQ(answer(vet(unary(keeping(1024)), {vector3()}, "state/leak"), "leak"), "pass");
}

}  // namespace
}  // namespace opvet::testing
