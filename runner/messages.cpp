#include "runner/messages.h"

#include "model/binary_codec.h"

namespace opvet {

void fields(auto& io, MaybeConst<Request> auto& request) {
  each(io, request.call, request.probe, request.options.position, request.options.only_check,
       request.options.promise, request.options.follows_inner_calls, request.options.recorded,
       request.options.is_kept, request.options.is_too_large, request.finished, request.fatal);
}
void fields(auto& io, MaybeConst<Probe> auto& probe) {
  each(io, probe.answer, probe.error, probe.outputs, probe.finite, probe.differentiable, probe.findings,
       probe.bytes, probe.steps, probe.misfits);
}
void fields(auto& io, MaybeConst<JobResult> auto& result) {
  each(io, result.result.op, result.result, result.result.findings, result.text);
}

std::string encode_request(const Request& request) { return to_bytes(request); }
Request decode_request(std::string_view bytes) { return from_bytes<Request>(bytes); }
std::string encode_probe(const Probe& probe) { return to_bytes(probe); }
Probe decode_probe(std::string_view bytes) { return from_bytes<Probe>(bytes); }
std::string encode_result(const JobResult& result) { return to_bytes(result); }
JobResult decode_result(std::string_view bytes) { return from_bytes<JobResult>(bytes); }

}  // namespace opvet
