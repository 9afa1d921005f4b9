#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "model/error.h"
#include "op_registry/binding.h"
#include "op_registry/draw.h"
#include "op_registry/generator/spec_generator.h"
#include "op_registry/registry.h"

namespace opvet::test {

/// The message of the InputError that `work` throws, or "no error".
inline std::string input_error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

/// Answers each probe with `answer`, and keeps the calls.
class ScriptedExecutor final : public Executor {
 public:
  Probe probe(const Call& call, ProbeDepth /*depth*/) override {
    probed.push_back(call);
    return answer;
  }
  OperatorResult check(const Call& /*call*/, const CheckRequest& /*request*/) override { return {}; }

  Probe answer{.answer = Probe::Answer::Accepted};
  std::vector<Call> probed;
};

/// The bound arguments of those of `count` wide draws that gave a call.
inline std::vector<std::vector<Value>> wide_draws(const std::string& spec, const std::string& op, int count) {
  const OperatorInfo& info = get_operator(op);
  ScriptedExecutor executor;
  const auto generator = make_spec_generator(info, SpecSet::from_text(spec, "a.toml"), executor, 0);
  SeededChooser chooser(1);
  std::vector<std::vector<Value>> calls;
  for (int i = 0; i < count; ++i) {
    if (const auto call = generator->draw(chooser, Reach::Wide)) calls.push_back(bind_call(info, *call));
  }
  return calls;
}

}  // namespace opvet::test
