#include "reports/shards.h"

#include "reports/json_report.h"
#include "tests/reports/samples.h"

namespace opvet {
namespace {

using testing::HasSubstr;

Run whole_run() {
  return run_of({faulty("m::a"), checked("m::b"), unchecked("m::c"), faulty("m::d"), checked("m::e")});
}

FiledRun shard(int index, int count = 3) {
  FiledRun part{whole_run(), std::to_string(index) + ".json"};
  part.run.shard = {index, count};
  std::erase_if(part.run.operators,
                [&](const OperatorResult& result) { return !part.run.shard.owns(result.op); });
  return part;
}

std::string refusal_to_merge(const std::vector<FiledRun>& shards) {
  return refusal_of([&] { merge_shards(shards); });
}

TEST(Shards, MergeInAnyOrderIntoTheWholeRun) {
  EXPECT_EQ(merge_shards({shard(3), shard(1), shard(2)}), whole_run());
}

TEST(Shards, OnePartialShardMakesTheRunPartial) {
  FiledRun interrupted = shard(1);
  interrupted.run.partial = true;
  EXPECT_TRUE(merge_shards({interrupted, shard(2), shard(3)}).partial);
}

TEST(Shards, AreRefusedWhenMissingRepeatedOrOfAnotherRun) {
  EXPECT_EQ(refusal_to_merge({shard(2)}), "missing shard 1/3, 3/3");
  EXPECT_THAT(refusal_to_merge({shard(1), shard(2), shard(2), shard(3)}), HasSubstr("repeated shard 2/3"));
  EXPECT_THAT(refusal_to_merge({shard(1), shard(2, 2)}), HasSubstr("the shard count differs"));
  FiledRun other = shard(3);
  other.run.environment.seed = 7;
  EXPECT_EQ(refusal_to_merge({shard(1), shard(2), other}),
            "3.json: mismatched shard: the seed differs from 1.json's (7 here, 0 there)");
  other = shard(3);
  other.run.operators = whole_run().operators;
  EXPECT_THAT(refusal_to_merge({shard(1), shard(2), other}), HasSubstr("does not belong to shard 3/3"));
}

TEST(Shards, AReportReadsBackAndADamagedOneIsRefusedByName) {
  const ScratchFolder folder;
  const std::string text = render_json(whole_run(), {});
  EXPECT_EQ(read_report(folder.write("run.json", text)).run, whole_run());
  for (const std::string& damaged :
       {text.substr(0, 100), std::string(), std::string("{}"), "{\"format\":" + std::string(100000, '[')}) {
    EXPECT_THAT(refusal_of([&] { read_report(folder.write("bad.json", damaged)); }), HasSubstr("bad.json:"));
  }
}

}  // namespace
}  // namespace opvet
