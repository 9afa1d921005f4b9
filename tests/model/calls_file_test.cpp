#include "model/calls_file.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <limits>

#include "model/call_codec.h"
#include "model/call_json.h"
#include "model/error.h"

namespace opvet {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Call parse_one(const std::string& text) { return parse_calls(text, "f").at(0).call; }
std::string with_tensor(const std::string& fields) {
  return R"({"op":"a::b","args":[{"tensor":{)" + fields + "}}]}";
}
TensorValue parse_tensor(const std::string& fields) {
  return std::get<TensorValue>(parse_one(with_tensor(fields)).args.at(0));
}

std::string error_of(const std::string& text) {
  try {
    parse_calls(text, "f");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(CallsFile, ReadsEveryKindOfValue) {
  const Call call = parse_one(
      R"({"op":"torch.ops.aten.add.default","args":[null,true,3,2.0,"s",[1],{"complex":[1,2]},{"dtype":"torch.half"},)"
      R"({"device":"cpu"},{"layout":"strided"},{"memory_format":"channels_last"}],"kwargs":{"k":1},)"
      R"("context":{"seed":7,"autocast":"bfloat16"},"origin":"guessed","note":{"any":["thing"]}})");
  EXPECT_EQ(call.op, "aten::add");
  EXPECT_THAT(call.args, ElementsAre(None{}, true, std::int64_t{3}, 2.0, std::string("s"),
                                     List{std::int64_t{1}}, std::complex<double>(1, 2), Dtype::Float16,
                                     Device{"cpu"}, Layout::Strided, MemoryFormat::ChannelsLast));
  EXPECT_EQ(call.context, (Context{7, std::nullopt, Dtype::BFloat16}));
  EXPECT_EQ(call.origin, Origin::Guessed);
  EXPECT_EQ(parse_one(to_line(call)), call);
}

TEST(CallsFile, KeepsWhatOpvetInventedByName) {
  const std::string line = R"({"op":"a::b","args":[],"kwargs":{},"invented":["layout","zero-dim"]})";
  Call call = parse_one(line);
  EXPECT_EQ(call.invented, Invented::Layout | Invented::ZeroDim);
  EXPECT_EQ(to_line(call), line);
  call.invented = Invented::Nothing;
  EXPECT_EQ(to_line(call), R"({"op":"a::b","args":[],"kwargs":{}})");
  for (unsigned bit = 1; bit <= static_cast<unsigned>(Invented::ExtremeValues); bit *= 2)
    EXPECT_EQ(parse_invented(names_of(static_cast<Invented>(bit)).at(0)), static_cast<Invented>(bit));
}

TEST(CallsFile, KeepsInt64Exact) {
  EXPECT_EQ(parse_tensor(R"("dtype":"long","shape":[2],"data":[9007199254740993,-9223372036854775808])").data,
            Elements(std::vector<std::int64_t>{9007199254740993, std::numeric_limits<std::int64_t>::min()}));
}

TEST(CallsFile, ReadsNonFiniteValuesQuotedOrBare) {
  const auto data = std::get<std::vector<double>>(
      *parse_tensor(R"("dtype":"float","shape":[4],"data":["nan",NaN,-Infinity,"inf"])").data);
  EXPECT_TRUE(std::isnan(data[0]) && std::isnan(data[1]));
  EXPECT_EQ(data[2], -std::numeric_limits<double>::infinity());
  EXPECT_EQ(data[3], std::numeric_limits<double>::infinity());
}

TEST(CallsFile, GivesTheLineOnWhichEachCallStarts) {
  for (const char* text : {"\r\n{\"op\":\"a::b\"}\r\n\r\n  {\"op\":\"a::c\"} \r\n",
                           "[\n{\"op\":\n\"a::b\"},\n{\"op\":\"a::c\"}\n]"}) {
    const auto calls = parse_calls(text, "f");
    ASSERT_EQ(calls.size(), 2);
    EXPECT_EQ(calls[0].where.line, 2);
    EXPECT_EQ(calls[1].where.line, 4);
  }
}

TEST(CallsFile, NamesTheLineAndTheCauseOfAMistake) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {R"({"op":"a::b","args":[1,)", "invalid JSON"},
      {R"({"op":"a::b","kwarg":{}})", "unknown key 'kwarg' in a call; did you mean 'kwargs'?"},
      {R"({"args":[]})", "needs the key 'op'"},
      {R"({"op":"a::b","invented":["zero_dim"]})", "zero_dim"},
      {R"({"op":"a::b","invented":"layout"})", "invented"},
      {R"({"op":"a::b","args":[9223372036854775808]})", "fit int64"},
      {with_tensor(R"("dtype":"flaot32","shape":[])"), "did you mean 'float32'?"},
      {with_tensor(R"("dtype":"float32","shape":[2,2],"data":[1])"), "has 1 values, but shape [2,2] needs 4"},
      {with_tensor(R"("dtype":"uint8","shape":[1],"data":[256])"), "256 in 'data' does not fit uint8"},
      {with_tensor(R"("dtype":"int64","shape":[1],"data":[1.5])"), "takes integers"},
      {with_tensor(R"("dtype":"int64","shape":[1],"requires_grad":true)"), "cannot have 'requires_grad'"},
      {with_tensor(R"("dtype":"float32","shape":[-1])"), "cannot be negative"},
      {with_tensor(R"("dtype":"float32","shape":[2],"strides":[1,1])"), "'strides' has 2 entries"},
      {with_tensor(R"("dtype":"float32","shape":[60000000,60000000,60000000])"), "limit"},
      {with_tensor(R"("dtype":"float32","shape":[3],"strides":[60000000])"), "limit"},
      {R"({"op":"a::b","args":)" + std::string(100000, '['), "nests deeper"},
  };
  for (const auto& [text, cause] : mistakes) {
    EXPECT_THAT(error_of("{\"op\":\"a::b\"}\n" + text), AllOf(StartsWith("f:2: "), HasSubstr(cause)));
  }
}

RC_GTEST_PROP(CallsFile, ACallSurvivesJsonAndTheBinaryCodec, (std::uint64_t seed, double number)) {
  TensorValue tensor{
      *rc::gen::elementOf(std::vector(all_dtypes().begin(), all_dtypes().end())),
      *rc::gen::container<Shape>(*rc::gen::inRange<std::size_t>(0, 4), rc::gen::inRange<std::int64_t>(0, 4))};
  draw_missing_data(tensor, seed);
  const Call call{"a::b.c",
                  {List{tensor, None{}}, number},
                  {{"k", static_cast<std::int64_t>(seed)}},
                  {seed},
                  Origin::Spec,
                  static_cast<Invented>(seed % (2 * static_cast<std::uint64_t>(Invented::ExtremeValues)))};
  RC_ASSERT(parse_one(to_line(call)) == call);
  std::string bytes;
  encode(call, bytes);
  std::string_view rest = bytes;
  RC_ASSERT(decode_call(rest) == call);
  RC_ASSERT(rest.empty());
}

}  // namespace
}  // namespace opvet
