// What the processes of a run say to each other. None of it is stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "op_registry/executor.h"
#include "runner/job.h"

namespace opvet {

struct Request {
  Call call;
  std::optional<ProbeDepth> probe;  ///< Absent: run the checks.
  CheckRequest options;
  std::vector<std::string> finished;  ///< Checks that an earlier worker got through.
  std::vector<std::uint64_t> fatal;   ///< Hashes of the variants that killed it.
};

/// The first byte of a worker's message.
enum class Reply : char {
  Part,      ///< One check's result follows.
  Probed,    ///< A Probe follows.
  Done,      ///< It is ready for the next request.
  Retiring,  ///< It is done, but the call left it unfit for another.
};

std::string encode_request(const Request& request);
Request decode_request(std::string_view bytes);

std::string encode_probe(const Probe& probe);
Probe decode_probe(std::string_view bytes);

std::string encode_result(const JobResult& result);
JobResult decode_result(std::string_view bytes);

}  // namespace opvet
