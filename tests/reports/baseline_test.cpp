#include "reports/baseline.h"

#include "tests/reports/samples.h"

namespace opvet {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// Baselines that users keep look like this, and must stay readable.
const std::string kStored =
    R"json({"opvet_baseline":1}
{"op":"m::a","schema":"m::a(Tensor x) -> Tensor"}
{"op":"m::a","rule":"composite/item","concerns":"aten::item","severity":"error","comment":"","id":"c6494db1a20b6429","check":"forward","call":{"op":"m::a","args":[1],"kwargs":{}}}
{"op":"m::c","unchecked":"every call was rejected","comment":"","schema":"m::c(Tensor x) -> Tensor"}
)json";

std::string refusal_with(std::string_view old_text, std::string_view new_text) {
  std::string text = kStored;
  text.replace(text.find(old_text), old_text.size(), new_text);
  return refusal_of([&] { parse_baseline(text, "b"); });
}

TEST(Baseline, IsOneSortedLineForEachOperatorAndEntry) {
  Baseline baseline = updated({}, run_of({unchecked("m::c"), faulty("m::a")}));
  EXPECT_THAT(to_text(baseline), HasSubstr(R"("revision":2})"));
  for (auto& [op, known] : baseline.operators) known.revision = 1;
  EXPECT_EQ(to_text(baseline), kStored);
  EXPECT_EQ(parse_baseline(kStored, "b"), baseline);
}

TEST(Baseline, KeepsEveryField) {
  auto run = run_of({faulty("m::a")});
  run.environment.host = "python";
  run.environment.device = "lazy";
  run.environment.variants = false;
  run.environment.libraries = {"/build/libm.so"};
  run.operators[0].findings[0].flaky = true;
  const Finding& finding = run.operators[0].findings[0];
  run.operators[0].kept = {{finding.call, {"forward"}, {finding.id()}, {"float32"}}};
  run.operators[0].accepted = {"0a"};
  Baseline baseline = updated({}, run);
  baseline.operators["m::a"].comment = "é \"quoted\"\n";
  baseline.operators["m::a"].entries.begin()->second.comment = "later";
  EXPECT_EQ(parse_baseline(to_text(baseline), "b"), baseline);
}

TEST(Baseline, MayBeEmpty) { EXPECT_EQ(parse_baseline(" \r\n", "b"), Baseline{}); }

TEST(Baseline, NamesTheLineAndTheCauseOfAMistake) {
  EXPECT_EQ(refusal_with("\"comment\"", "\"coment\""),
            "b:3: unknown key 'coment' in a baseline entry; did you mean 'comment'?");
  EXPECT_THAT(refusal_with("composite/item", "composite/iten"), HasSubstr("did you mean 'composite/item'"));
  EXPECT_THAT(refusal_with("composite/item", "composite/data"), StartsWith("b:3: 'id' does not fit"));
  EXPECT_THAT(refusal_with(":1}", ":2}"), StartsWith("b:1: the baseline has format 2"));
  EXPECT_THAT(refusal_with("{\"opvet_baseline\":1}", ""), StartsWith("b:2: not a baseline"));
  EXPECT_THAT(refusal_with("{\"op\":\"m::c\"", "<<<<<<< HEAD\n{\"op\":\"m::c\""), StartsWith("b:4: "));
  EXPECT_EQ(refusal_with("{\"op\":\"m::c\"", "{\"op\":\"m::a\""), "b:4: m::a is listed twice");
}

}  // namespace
}  // namespace opvet
