#include "reports/sarif.h"

#include "model/call_json.h"
#include "tests/reports/samples.h"

namespace opvet {
namespace {

Json results_of(const Run& run, const ScratchFolder& repository) {
  return Json::parse(render_sarif(run, {}, repository.path()))["runs"][0]["results"];
}

TEST(Sarif, ALocationFallsBackFromTheFaultToTheRegistrationToTheSpec) {
  const ScratchFolder repository;
  const ScratchFolder elsewhere;
  auto run = run_of({faulty("m::a")});
  OperatorResult& result = run.operators[0];
  const auto place = [&] {
    const Json location = results_of(run, repository)[0]["locations"][0]["physicalLocation"];
    return location["artifactLocation"]["uri"].get<std::string>() + ":" +
           location["region"]["startLine"].dump();
  };
  result.findings[0].location = {"f", elsewhere.write("header.h", ""), 9};
  EXPECT_EQ(place(), "opvet.toml:1");
  result.described_at = {repository.write("my specs/é.toml", ""), 3};
  EXPECT_EQ(place(), "my%20specs/%C3%A9.toml:3");
  repository.write("csrc/ops.cpp", "");
  result.defined_at = {"/another/machine/csrc/ops.cpp", 5};
  EXPECT_EQ(place(), "csrc/ops.cpp:5");
  result.findings[0].location = {"f", repository.path("csrc/ops.cpp"), 7};
  EXPECT_EQ(place(), "csrc/ops.cpp:7");
}

TEST(Sarif, LeavesOutBaselinedFindingsAndFingerprintsTheRest) {
  auto run = run_of({faulty("m::a"), faulty("m::b")});
  run.operators[0].findings[0].baselined = true;
  const Json results = results_of(run, {});
  ASSERT_EQ(results.size(), 1U);
  EXPECT_EQ(results[0]["partialFingerprints"],
            Json({{"opvetFindingId/v1", run.operators[1].findings[0].id()}}));
}

TEST(Sarif, MapsAnInstalledCopyBackToItsSource) {
  const ScratchFolder repository;
  const ScratchFolder elsewhere;
  for (const char* file : {"src/mylib/ops.py", "build/mylib/ops.py", "tests/ops.py", "src/notmylib/ops.py"})
    repository.write(file, "");
  for (const ScratchFolder* home : {&repository, &elsewhere}) {
    auto run = run_of({faulty("m::a")});
    run.operators[0].findings[0].location = {"f", home->write("env/site-packages/mylib/ops.py", ""), 4};
    EXPECT_EQ(results_of(run, repository)[0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
              "src/mylib/ops.py");
  }
}

TEST(Sarif, DoublesTheBracesInAMessage) {
  auto run = run_of({faulty("m::a")});
  run.operators[0].findings[0].message = "m::a wants {0}";
  EXPECT_THAT(results_of(run, {})[0]["message"]["text"].get<std::string>(),
              testing::StartsWith("m::a wants {{0}}."));
}

}  // namespace
}  // namespace opvet
