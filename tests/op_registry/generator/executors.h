#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "checker/engine.h"
#include "op_registry/binding.h"
#include "op_registry/registry.h"

namespace opvet {

/// Runs real operators in this process.
class DirectExecutor : public Executor {
 public:
  Probe probe(const Call& call, ProbeDepth depth) override {
    Monitor monitor;
    return probe_call(*share_operator_subject(get_operator(call.op), {}), call, {}, depth, monitor);
  }
  OperatorResult check(const Call& /*call*/, const CheckRequest& /*request*/) override { return {}; }

  bool accepts(const Call& call) { return probe(call, ProbeDepth::Forward).accepted(); }
};

using Values = std::vector<Value>;

inline const TensorValue& tensor_in(const Value& value) { return std::get<TensorValue>(value); }
inline Probe rejected(std::string error) { return {Probe::Answer::Rejected, std::move(error)}; }
inline Probe returned(Shape shape) {
  return {Probe::Answer::Accepted, "", {TensorValue{.shape = std::move(shape)}}};
}

/// A library's operator that exists only as a function of its bound arguments.
class FakeOperator : public Executor {
 public:
  using Kernel = std::function<Probe(const Values&)>;

  FakeOperator(std::string name, const std::vector<std::pair<std::string, TypeKind>>& arguments,
               Kernel kernel)
      : info{.name = std::move(name), .kernels = {"CPU"}}, kernel_(std::move(kernel)) {
    for (const auto& [argument, kind] : arguments) info.arguments.push_back({argument, {kind}});
  }

  Probe probe(const Call& call, ProbeDepth /*depth*/) override {
    calls.push_back(bind_call(info, call));
    return kernel_(calls.back());
  }
  OperatorResult check(const Call& /*call*/, const CheckRequest& /*request*/) override { return {}; }

  OperatorInfo info;
  std::vector<Values> calls;

 private:
  Kernel kernel_;
};

}  // namespace opvet
