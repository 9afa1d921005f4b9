#pragma once

#include <string>
#include <vector>

#include "model/run.h"

namespace opvet {

struct FiledRun {
  Run run;
  std::string file;
};

/// Reads a JSON report. Throws InputError that names the file.
FiledRun read_report(const std::string& path);

/// The run that these shards make together. Throws InputError if one is missing, repeated or of another run.
Run merge_shards(std::vector<FiledRun> shards);

}  // namespace opvet
