#include "reports/shards.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "model/error.h"
#include "model/json_objects.h"
#include "model/run_json.h"
#include "model/text.h"

namespace opvet {
namespace {

constexpr std::size_t kMissingShown = 8;

/// Shards may have run in different folders.
std::vector<std::string> file_names(std::vector<std::string> paths) {
  for (std::string& path : paths) path = std::filesystem::path(path).filename().string();
  std::ranges::sort(paths);
  return paths;
}

void require_same_run(const FiledRun& first, const FiledRun& other) {
  const auto same = [&](std::string_view what, const auto& expected, const auto& got) {
    if (expected == got) return;
    throw InputError(fmt::format("{}: mismatched shard: {} differs from {}'s ({} here, {} there)", other.file,
                                 what, first.file, got, expected));
  };
  const Environment& a = first.run.environment;
  const Environment& b = other.run.environment;
  same("the shard count", first.run.shard.count, other.run.shard.count);
  same("the opvet version", a.opvet, b.opvet);
  same("the PyTorch version", a.torch, b.torch);
  same("the host", a.host, b.host);
  same("the command", a.command, b.command);
  same("the seed", a.seed, b.seed);
  same("the device", a.device, b.device);
  same("the use of Triton's interpreter", a.triton_interpreter, b.triton_interpreter);
  same("the use of variants", a.variants, b.variants);
  same("the choice of rules", a.rules, b.rules);
  same("the choice of checks", a.checks, b.checks);
  same("the list of libraries", file_names(a.libraries), file_names(b.libraries));
  same("the list of imports", a.imports, b.imports);
  same("the list of specs", file_names(a.specs), file_names(b.specs));
  same("the list of calls files", file_names(a.calls_files), file_names(b.calls_files));
  same("the selection of operators", a.selection, b.selection);
}

/// `shards` are sorted, and agree on their count.
void require_each_once(const std::vector<FiledRun>& shards) {
  const int count = shards.front().run.shard.count;
  std::vector<std::string> missing;
  int previous = 0;
  const auto skip_to = [&](std::int64_t index) {
    for (std::int64_t i = previous + 1; i < index && missing.size() <= kMissingShown; ++i) {
      missing.push_back(missing.size() < kMissingShown ? fmt::format("{}/{}", i, count) : "...");
    }
  };
  for (std::size_t i = 0; i < shards.size(); ++i) {
    const int index = shards[i].run.shard.index;
    if (index < 1 || index > count)
      throw InputError(fmt::format("{}: there is no shard {}/{}", shards[i].file, index, count));
    if (index == previous) {
      throw InputError(fmt::format("{}: repeated shard {}/{}, which {} also holds", shards[i].file, index,
                                   count, shards[i - 1].file));
    }
    skip_to(index);
    previous = index;
  }
  skip_to(std::int64_t{count} + 1);
  if (!missing.empty()) throw InputError(fmt::format("missing shard {}", fmt::join(missing, ", ")));
}

}  // namespace

FiledRun read_report(const std::string& path) {
  std::optional<Run> run;
  const auto take = [&](const Json& json, const FileLine& /*where*/) {
    if (run) throw InputError("a second report starts here; give each in a file of its own");
    run = run_from_json(json);
  };
  for_each_json_object(read_text_file(path), path, "report", take, kMaxFileBytes);
  if (!run) throw InputError({path, 1}, "the file holds no report");
  return {std::move(*run), path};
}

Run merge_shards(std::vector<FiledRun> shards) {
  if (shards.empty()) throw InputError("no report was given");
  std::ranges::stable_sort(shards, {}, [](const FiledRun& shard) { return shard.run.shard.index; });
  for (const FiledRun& shard : shards) require_same_run(shards.front(), shard);
  require_each_once(shards);

  Run whole{.environment = shards.front().run.environment};
  for (auto& [run, file] : shards) {
    whole.partial = whole.partial || run.partial;
    whole.seconds += run.seconds;
    for (std::string& note : run.notes) {
      if (std::ranges::count(whole.notes, note) == 0) whole.notes.push_back(std::move(note));
    }
    for (OperatorResult& result : run.operators) {
      if (!run.shard.owns(result.op)) {
        throw InputError(fmt::format("{}: mismatched shard: {} does not belong to shard {}/{}", file,
                                     result.op, run.shard.index, run.shard.count));
      }
      whole.operators.push_back(std::move(result));
    }
  }
  std::ranges::sort(whole.operators, {}, &OperatorResult::op);
  return whole;
}

}  // namespace opvet
