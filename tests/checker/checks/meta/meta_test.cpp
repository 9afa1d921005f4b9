#include <torch/library.h>

#include "checker/run/interpreter.h"
#include "tests/checker/support.h"

namespace opvet::testing {
namespace {

Tensor like_input(const Tensor& x) { return at::empty_like(x); }
Tensor like_first(const Tensor& x, const Tensor& /*y*/) { return at::empty_like(x); }
Tensor add(const Tensor& x, const Tensor& y) { return x + y; }
Tensor square(const Tensor& x) { return at::mm(x, x); }

Tensor first_element(const Tensor& x) {
  const Tensor values = x.to(at::kDouble).contiguous();
  return at::full({}, *values.const_data_ptr<double>());
}

Tensor copy(const Tensor& x) { return x.clone(); }
Tensor doubled_in_place(const Tensor& x) { return x.add_(x).clone(); }

// Meta kernels with faults.
Tensor by_second_size(const Tensor& x) { return x.new_empty({x.size(0), x.size(1)}); }
Tensor by_value(const Tensor& x) { return x.new_empty({x.sum().item<std::int64_t>()}); }
Tensor never_zero_dim(const Tensor& x) { return x.dim() == 0 ? x.new_empty({1}) : at::empty_like(x); }
Tensor single_for_half(const Tensor& x) {
  return at::empty_like(x, x.scalar_type() == at::kHalf ? at::kFloat : x.scalar_type());
}
Tensor like_matrix(const Tensor& x) {
  TORCH_CHECK(x.dim() == 2, "x must be a matrix");
  return at::empty_like(x);
}

template <class Real, class Meta>
void define(torch::Library& m, const std::string& name, const std::string& signature, Real real, Meta meta) {
  m.def((name + signature).c_str());
  m.impl(name.c_str(), c10::kCPU, real);
  m.impl(name.c_str(), c10::kMeta, meta);
}

TORCH_LIBRARY(meta_test, m) {
  const std::string unary = "(Tensor x) -> Tensor";
  const std::string binary = "(Tensor x, Tensor y) -> Tensor";
  define(m, "abs", unary, [](const Tensor& x) { return x.abs(); }, like_input);
  define(m, "copy", unary, copy, like_input);
  define(m, "add", binary, add, like_first);
  define(m, "add_by_dtypes", binary, add, [](const Tensor& x, const Tensor& y) {
    return at::empty(at::infer_size(x.sizes(), y.sizes()),
                     x.options().dtype(promoteTypes(x.scalar_type(), y.scalar_type())));
  });
  define(m, "square", unary, square, like_input);
  define(m, "flatten", unary, [](const Tensor& x) { return x.flatten().clone(); }, like_input);
  define(
      m, "contiguous", unary, [](const Tensor& x) { return x.clone(at::MemoryFormat::Contiguous); },
      like_input);
  define(
      m, "rows", "(Tensor x) -> Tensor[]", [](const Tensor& x) { return at::unbind_copy(x); },
      [](const Tensor& x) { return std::vector{at::empty_like(x[0])}; });
  define(
      m, "dot", binary, [](const Tensor& x, const Tensor& y) { return at::dot(x, y); },
      [](const Tensor& x, const Tensor& /*y*/) { return x.new_empty({}); });
  define(
      m, "picky", unary, [](const Tensor& x) { return x.clone(); },
      [](const Tensor& /*x*/) -> Tensor { TORCH_CHECK(false, "not today"); });
  define(m, "wrong_dimension", unary, copy, by_second_size);
  define(m, "reads_value", unary, copy, by_value);
  define(m, "needs_a_dimension", unary, copy, never_zero_dim);
  define(m, "single_for_half", unary, copy, single_for_half);
  define(m, "writes_vectors", unary, doubled_in_place, like_matrix);
  m.def("cpu_only(Tensor x) -> Tensor");
  m.impl("cpu_only", c10::kCPU, [](const Tensor& x) { return x.nonzero(); });
  m.def("raw(Tensor x) -> Tensor");
  m.impl("raw", c10::DispatchKey::CompositeExplicitAutograd, first_element);
  m.def("raw_composite(Tensor x) -> Tensor", first_element);
  m.def("nonzeros(Tensor x) -> Tensor", [](const Tensor& x) { return x.nonzero(); });
  m.def("scaled(Tensor x) -> Tensor", [](const Tensor& x) { return x * x.sum().item(); });
}

Settings meta_rules() { return only({"dtype/meta", "meta"}); }

TEST(Meta, FindsADtypeThatIsWrongOnlyForComplexInput) {
  const OperatorResult result = check_op("meta_test::abs", {vector3()}, meta_rules());
  ASSERT_THAT(found(result), ElementsAre("note dtype/meta output 0"));
  EXPECT_EQ(result.findings[0].message,
            "meta_test::abs returns float32 as output 0, but its Meta kernel infers complex64");
  EXPECT_THAT(row_of(result, {"x=complex128"}).inferred.at("meta"), ElementsAre("complex128"));
  EXPECT_TRUE(reproduces(result.findings[0]));
}

TEST(Meta, PassesACorrectKernelAfterComparingIt) {
  const OperatorResult result = check_op("meta_test::copy", {matrix2x3()}, meta_rules());
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_GT(result.checks.at("meta").runs, 12);
}

TEST(Meta, ReportsManyFailingPairsAsOneFindingWithTheSimplest) {
  const OperatorResult result = check_op("meta_test::add", {vector3(), vector3()}, only({"dtype/meta"}));
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_GT(result.findings[0].combinations.size(), 5);
  EXPECT_EQ(result.findings[0].combinations[0], "x=bfloat16, y=float32: real float32, inferred bfloat16");
}

TEST(Meta, FindsAKernelThatForgetsHowZeroDimTensorsPromote) {
  const OperatorResult result =
      check_op("meta_test::add_by_dtypes", {vector3(), vector3()}, only({"dtype/meta"}));
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_THAT(result.findings[0].combinations[0], HasSubstr("float64[]"));
  EXPECT_TRUE(reproduces(result.findings[0]));
}

TEST(Meta, FindsADtypeThatIsWrongOnlyUnderAutocast) {
  const OperatorResult result = check_op("meta_test::square", {at::eye(2)}, only({"dtype/meta"}));
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].call.context.autocast, Dtype::BFloat16);
  EXPECT_TRUE(reproduces(result.findings[0]));
  EXPECT_THAT(check_op("aten::mm", {at::eye(2), at::eye(2)}, only({"dtype/meta"})).findings, IsEmpty());
}

TEST(Meta, FindsAWrongShapeAndAWrongCount) {
  EXPECT_THAT(check_op("meta_test::flatten", {matrix2x3()}, meta_rules()).findings.at(0).message,
              HasSubstr("returns shape [6] as output 0, but its Meta kernel infers shape [2, 3]"));
  const Finding count = check_op("meta_test::rows", {matrix2x3()}, only({"meta/shape"})).findings.at(0);
  EXPECT_THAT(count.message,
              HasSubstr("returns 2 tensors as output 0, but its Meta kernel infers one tensor"));
}

TEST(Meta, FindsWrongStridesOnlyWhereTheyMatter) {
  const OperatorResult result = check_op("meta_test::contiguous", {matrix2x3()}, meta_rules());
  ASSERT_THAT(found(result), ElementsAre("error meta/strides output 0"));
  EXPECT_TRUE(reproduces(result.findings[0]));
  EXPECT_THAT(check_op("meta_test::contiguous", {at::ones({1, 3})}, meta_rules()).findings, IsEmpty());
}

TEST(Meta, NotesACallThatOnlyOneSideAccepts) {
  const OperatorResult mixed = check_op("meta_test::dot", {vector3(), vector3()}, meta_rules());
  ASSERT_THAT(rules_of(mixed), ElementsAre("meta/accepts"));
  EXPECT_TRUE(reproduces(mixed.findings[0]));
  const OperatorResult picky = check_op("meta_test::picky", {vector3()}, meta_rules());
  EXPECT_THAT(rules_of(picky), ElementsAre("meta/accepts"));
  EXPECT_EQ(picky.checks.at("meta").status, Status::Unchecked);
}

TEST(Meta, AKernelThatRaisesByAccidentOnAnAcceptedCallIsAnError) {
  const OperatorResult result = check_op("meta_test::wrong_dimension", {vector3()}, meta_rules());
  ASSERT_THAT(found(result), ElementsAre("error meta/raises"));
  EXPECT_THAT(answer(result, "meta"), HasSubstr("fail; meta_test::wrong_dimension accepts the call, but"));
  EXPECT_TRUE(reproduces(result.findings[0]));
}

TEST(Meta, SoIsOneThatReadsAValueUnlessItsTagSaysSo) {
  Subject subject = op("meta_test::reads_value");
  const OperatorResult result = vet(subject, {vector3()}, "meta");
  ASSERT_THAT(found(result), ElementsAre("error meta/raises"));
  EXPECT_THAT(result.findings[0].message, HasSubstr("reads a value"));
  subject.info.tags = {"dynamic_output_shape"};
  EXPECT_EQ(answer(vet(subject, {vector3()}, "meta"), "meta"), "not-applicable");
}

TEST(Meta, AZeroDimVariantGivesOnlyANoteAndAGivenOneAnError) {
  const Subject subject = op_with_spec("meta_test::needs_a_dimension", "args.x = 'floating[*shape(1, 3)]'");
  EXPECT_THAT(found(vet_call(subject, call_of(subject, {vector3()}, Origin::Spec), "meta")),
              ElementsAre("note meta/shape output 0"));
  EXPECT_THAT(found(vet(subject, {at::ones({})}, "meta")), ElementsAre("error meta/shape output 0"));
}

TEST(Meta, ADtypeOutsideTheSpecGivesOnlyANote) {
  const auto under = [](const std::string& entry) {
    const Subject subject = op_with_spec("meta_test::single_for_half", entry);
    return found(vet_call(subject, call_of(subject, {vector3()}, Origin::Spec), "dtype/meta"));
  };
  EXPECT_THAT(under("args.x = 'float32[N]'"), ElementsAre("note dtype/meta output 0"));
  EXPECT_THAT(under("args.x = 'floating[N]'"), ElementsAre("error dtype/meta output 0"));
}

TEST(Meta, AGuessThatTheOperatorsOwnKernelRejectsIsExotic) {
  const Subject subject = op("meta_test::writes_vectors");
  EXPECT_THAT(found(vet_guess(subject, {vector3()}, "schema")), ElementsAre("warning schema/mutation x"));
  EXPECT_THAT(found(vet_guess(subject, {matrix2x3()}, "schema")), ElementsAre("error schema/mutation x"));
  EXPECT_THAT(found(vet(subject, {vector3()}, "schema")), ElementsAre("error schema/mutation x"));
}

TEST(Meta, DoesNotBlameAKernelForValuesThatItCannotSee) {
  const OperatorResult result = check_op("aten::gather", {vector3(), 0, at::tensor({7L})}, meta_rules());
  EXPECT_EQ(result.rejected, 1);
  EXPECT_THAT(result.findings, IsEmpty());
}

TEST(Meta, SaysThatPythonIsInvisibleWhenItFindsNoKernel) {
  Settings settings = meta_rules();
  const OperatorResult native = check_op("meta_test::cpu_only", {vector3()}, settings);
  ASSERT_THAT(rules_of(native), ElementsAre("meta/missing"));
  EXPECT_THAT(native.notes, ElementsAre(HasSubstr("registered from Python")));
  EXPECT_EQ(native.status(), Status::Unchecked);
  settings.in_python = true;
  const OperatorResult in_python = check_op("meta_test::cpu_only", {vector3()}, settings);
  EXPECT_THAT(found(in_python), ElementsAre("warning meta/missing"));
  EXPECT_THAT(in_python.notes, IsEmpty());
}

TEST(Meta, SurvivesAKernelForEveryDeviceThatReadsMemory) {
  EXPECT_THAT(rules_of(check_op("meta_test::raw", {vector3()}, meta_rules())), ElementsAre("meta/missing"));
  EXPECT_EQ(check_op("meta_test::raw_composite", {vector3()}, meta_rules()).checks.at("meta").status,
            Status::NotApplicable);
}

TEST(Meta, DoesNotTakeAnUnusedPointerInATenForAReadOfMemory) {
  if (torch_version().starts_with("2.8.")) GTEST_SKIP() << "this libtorch cannot lift a seal";
  const auto scaled = [](const Tensors& x) { return Tensors{x[0].exp().log1p().tanh().mul_(x[0]).clone()}; };
  EXPECT_EQ(check_function(scaled, {vector3()}, meta_rules()).checks.at("meta").status, Status::Pass);
}

TEST(Meta, IsNotApplicableWhereResultsDependOnData) {
  for (const char* op : {"aten::nonzero", "meta_test::nonzeros", "meta_test::scaled"}) {
    const OperatorResult result = check_op(op, {vector3()}, meta_rules());
    EXPECT_EQ(result.checks.at("meta").status, Status::NotApplicable) << op;
    EXPECT_THAT(result.findings, IsEmpty()) << op;
  }
}

TEST(Meta, DoesNotBlameACallerForAKernelThatPyTorchRegistersFromPython) {
  const OperatorResult result =
      check_op("aten::conv1d", {at::ones({1, 1, 3}), at::ones({1, 1, 2})}, meta_rules());
  EXPECT_THAT(result.findings, IsEmpty());
  EXPECT_THAT(result.gaps(), ElementsAre("meta"));
  EXPECT_THAT(result.notes, ElementsAre(HasSubstr("python -m opvet")));
}

TEST(Meta, TakesAFactoryToTheMetaDevice) {
  EXPECT_EQ(check_op("aten::arange", {5}, meta_rules()).checks.at("meta").status, Status::Pass);
}

std::vector<std::string> rules_with(decltype(Interpreter::infer) runner, std::string_view op) {
  set_interpreter({.infer = runner});
  const OperatorResult result = check_op(op, {matrix2x3()}, as_written({"dtype/meta", "meta"}));
  set_interpreter({});
  return rules_of(result);
}

template <c10::ScalarType kDtype, std::int64_t... kSizes>
ResultForms fake(const Subject& /*subject*/, const torch::jit::Stack& /*arguments*/) {
  return {{TensorForm{.dtype = kDtype, .sizes = Shape{kSizes...}}}};
}

TEST(Meta, ChecksADataDependentFakeForDtypeRankAndFixedSizes) {
  EXPECT_THAT(rules_with(fake<at::kLong, -1, 2>, "meta_test::cpu_only"), IsEmpty());
  EXPECT_THAT(rules_with(fake<at::kInt, -1, 2>, "meta_test::cpu_only"), ElementsAre("dtype/meta"));
  EXPECT_THAT(rules_with(fake<at::kLong, -1>, "meta_test::cpu_only"), ElementsAre("meta/shape"));
  EXPECT_THAT(rules_with(fake<at::kLong, -1, 3>, "meta_test::cpu_only"), ElementsAre("meta/shape"));
}

TEST(Meta, LetsFakeTensorsOverruleMetaTensors) {
  EXPECT_THAT(rules_with(fake<at::kFloat, 6>, "meta_test::flatten"), IsEmpty());
}

}  // namespace
}  // namespace opvet::testing
