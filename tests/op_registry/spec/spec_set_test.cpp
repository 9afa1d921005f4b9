#include "op_registry/spec/spec_set.h"

#include "op_registry/spec/spec_check.h"
#include "support.h"

namespace opvet::test {
namespace {

std::string error_of(const std::string& text) {
  return input_error_of([&] { SpecSet::from_text(text, "a.toml"); });
}

Claims claims_of(const std::string& text, const std::string& op) {
  return SpecSet({parse_spec(text, "a.toml")}).claims_for(get_operator(op));
}

TEST(SpecSet, ReportsEachMistakeWithItsLine) {
  const std::string entry = "[[operator]]\nname = 'aten::tril'\n";
  const std::string described = entry + "args.self = 'floating[N, N]'\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"format = 2", "a.toml:1: 'format' must be the number 1"},
      {"format = 1e72", "a.toml:1: 'format' must be the number 1"},
      {"\n[[operator]\n", "a.toml:2: "},
      {entry + "retruns = []", "a.toml:3: unknown key 'retruns'; did you mean 'returns'?"},
      {"[[operator]]\nname = 'aten::trill'", "a.toml:2: no operator matches 'aten::trill'; did you mean"},
      {described + "args.diagonl = 1",
       "a.toml:4: aten::tril has no argument 'diagonl'; did you mean 'diagonal'?"},
      {entry + "args.diagonal = 1", "a.toml:1: args does not describe 'self'"},
      {described + "args.diagonal = 'rows'", "a.toml:4: unknown name 'rows'"},
      {described + "args.diagonal = 0.5", "a.toml:4: "},
      {described + "returns.shape = 'N'", "a.toml:4: a shape is a list of integers"},
      {entry + "returns = [{}, {}]", "a.toml:3: aten::tril has no output 1"},
      {entry + "returns.dtype = 'same_as(other)'", "a.toml:3: aten::tril has no argument 'other'"},
      {entry + "returns.dtype = 'widest'", "a.toml:3: 'widest' is no dtype rule"},
      {entry + "returns.defined = 'partly'", "a.toml:3: 'defined' is one of"},
      {entry + "tolerance.relative = -1", "a.toml:3: 'relative' must be a number, 0 or more"},
      {"[[waiver]]\nname = 'aten::tril'\nrules = 'layout'", "a.toml:1: a waiver needs a 'reason'"},
      {"[[waiver]]\nname = 'aten::tril'\nrules = 'layot'\nreason = 'x'", "a.toml:3: "},
      {"\n#" + std::string(5000, 'x'), "a.toml:2: the line is longer than 4096 bytes"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(error_of(text), testing::StartsWith(message)) << text;
}

TEST(SpecSet, ReadsAccentsInStringsAndRefusesThemElsewhere) {
  const SpecFile spec =
      parse_spec("[[waiver]]\nname = 'a::b'\nrules = 'schema'\nreason = \"\"\"voil\\\n  à\"\"\"", "a.toml");
  EXPECT_EQ(spec.entries.at(0).waiver->reason, "voilà");
  EXPECT_THAT(error_of("format = 1\nclé = 2"), testing::StartsWith("a.toml:2: "));
  EXPECT_THAT(error_of("format = 1\n[。]"), testing::StartsWith("a.toml:2: "));
}

TEST(SpecSet, ReadsEveryKindOfClaim) {
  const Claims claims = claims_of(R"toml(
    [[operator]]
    name = "torch.ops.aten.linalg_solve"
    not_differentiable = "B"
    keeps_dtype = ["B"]
    structure.A = "positive-definite"
    tolerance = { relative = 0.5, absolute = 1 }
    random = true
    returns = { dtype = "left or promote_to_float(A, B)", defined = "up-to-sign" })toml",
                                  "aten::linalg_solve");
  EXPECT_FALSE(claims.argument("B").differentiable);
  EXPECT_TRUE(claims.argument("B").keeps_dtype);
  EXPECT_EQ(claims.argument("A").structure, Structure::PositiveDefinite);
  EXPECT_EQ(claims.tolerance.value().absolute, 1);
  EXPECT_TRUE(claims.random);
  EXPECT_EQ(claims.outputs.at(0).defined, Defined::UpToSign);
  const DtypeRule rule{
      .kind = DtypeRule::Kind::PromoteToFloat, .arguments = {"A", "B"}, .overridden_by = "left"};
  EXPECT_EQ(claims.outputs.at(0).dtype, rule);
}

TEST(SpecSet, InfersClaimsFromHowATensorIsMade) {
  const Claims claims = claims_of(R"toml(
    [[operator]]
    name = "aten::take"
    args = { self = "floating[N, N].symmetric()", index = "integral[K].below(N)" })toml",
                                  "aten::take");
  EXPECT_EQ(claims.argument("self").structure, Structure::Symmetric);
  EXPECT_FALSE(claims.argument("self").keeps_dtype);
  EXPECT_TRUE(claims.argument("index").keeps_dtype);
}

TEST(SpecSet, TakesADeclaredShapeFromTheArgumentsGiven) {
  const Claims claims = claims_of(R"toml(
    [[operator]]
    name = "aten::matmul"
    args = { self = "floating[*batch, M, K]", other = "floating[K, N]" }
    returns.shape = "[*batch, M, N]")toml",
                                  "aten::matmul");
  const auto shape = [&](Shape left, Shape right) {
    return claims.outputs.at(0).shape(
        {TensorValue{.shape = std::move(left)}, TensorValue{.shape = std::move(right)}});
  };
  EXPECT_EQ(shape({7, 6, 2, 3}, {3, 5}), Shape({7, 6, 2, 5}));
  EXPECT_EQ(shape({2, 3}, {3}), std::nullopt);
}

TEST(SpecSet, CarriesClaimsAndWaiversOverToOutAndInPlaceForms) {
  const std::string text = R"toml(
    [[operator]]
    name = "aten::add.Tensor"
    returns = { dtype = "promote", defined = "opaque" }
    [[waiver]]
    name = ["aten::add.Tensor", "aten::su[b]"]
    rules = ["layout"]
    reason = "because")toml";
  for (const char* op : {"aten::add.out", "aten::add_.Tensor"}) {
    const Claims claims = claims_of(text, op);
    EXPECT_TRUE(claims.waivers.at(0).rules.has(Rule::LayoutStrided));
    EXPECT_EQ(claims.outputs.at(0).defined, Defined::Opaque);
    EXPECT_EQ(claims.outputs.at(0).dtype, std::nullopt);
  }
  EXPECT_EQ(claims_of(text, "aten::sub.Scalar").waivers.at(0).reason, "because");
  EXPECT_TRUE(claims_of(text, "aten::add_.Scalar").waivers.empty());
}

TEST(SpecSet, LetsAUsersCallsReplaceBuiltInOnesAndKeepsTheirClaims) {
  const OperatorInfo& eigh = get_operator("aten::linalg_eigh");
  const SpecSet specs =
      SpecSet::from_text("[[operator]]\nname = 'aten::linalg_eigh'\nargs.self = 'float32[1, 1]'", "a.toml");
  EXPECT_EQ(specs.calls_for(eigh)->where.file, "a.toml");
  EXPECT_EQ(specs.claims_for(eigh).outputs.at(1).defined, Defined::UpToSign);
  EXPECT_FALSE(generates_calls(specs, get_operator("aten::linalg_eigh.eigvals")));
}

TEST(SpecSet, LeavesCallsToGuessingWhenAnEntryOnlyClaims) {
  const SpecSet specs = SpecSet::from_text("[[operator]]\nname = 'aten::sin'\nrandom = true", "a.toml");
  EXPECT_FALSE(generates_calls(specs, get_operator("aten::sin")));
}

TEST(BuiltInSpecs, FitTheOperatorsOfThePinnedLibtorch) {
  if (!torch_version().starts_with("2.14")) GTEST_SKIP() << "other releases may lack some operators";
  const std::vector<SpecFile> files = built_in_specs();
  ASSERT_FALSE(files.empty());
  for (const SpecFile& file : files) {
    for (const OperatorSpec& entry : file.entries) {
      EXPECT_EQ(input_error_of([&] { check_spec({{entry}}); }), "no error");
    }
  }
}

}  // namespace
}  // namespace opvet::test
