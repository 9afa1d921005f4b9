#include "assertions/include/opvet/sample.h"

#include "assertions/in_process.h"
#include "checker/engine.h"
#include "checker/run/trial.h"
#include "fuzz/shrinkable.h"
#include "model/call_json.h"
#include "model/random.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

/// A generator, with all that it refers to. It runs the calls in this process.
class Source final : public Executor {
 public:
  Source(const OperatorInfo& info, const CheckOptions& options)
      : specs_(specs_from(options)),
        settings_{.seed = options.seed},
        generator_(make_generator(info, specs_, *this, options.seed)) {}

  Generator& generator() const { return *generator_; }

  bool accepts(const Call& call) { return probe(call, ProbeDepth::Forward).accepted(); }

  Probe probe(const Call& call, ProbeDepth depth) override {
    Monitor monitor;
    return probe_call(subject_of(call), call, settings_, depth, monitor);
  }

  OperatorResult check(const Call& call, const CheckRequest& /*request*/) override {
    return check_calls(subject_of(call), {call}, settings_);
  }

 private:
  Subject subject_of(const Call& call) const {
    const OperatorInfo& info = get_operator(call.op);
    return operator_subject(info, specs_.claims_for(info));
  }

  SpecSet specs_;
  Settings settings_;
  std::unique_ptr<Generator> generator_;
};

internal::SampleTree tree_of(const std::shared_ptr<Source>& source, Shrinkable drawn) {
  Sample sample(std::make_shared<const Call>(drawn.call()));
  return {std::move(sample),
          [source, drawn = std::move(drawn)]() mutable -> std::optional<internal::SampleTree> {
            while (std::optional<Shrinkable> simpler = drawn.next_simpler()) {
              if (source->accepts(simpler->call())) return tree_of(source, *std::move(simpler));
            }
            return std::nullopt;
          }};
}

}  // namespace

std::vector<c10::IValue> Sample::arguments() const {
  const Subject subject = operator_subject(get_operator(call_->op));
  const Settings settings;
  Monitor monitor;
  const Trial trial(subject, *call_, settings, monitor);
  const Tensors tensors = trial.arguments().fresh();
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Slot& slot = trial.slots()[i];
    if (slot.requires_grad && !slot.written) tensors[i].set_requires_grad(true);
  }
  return trial.arguments().stack(tensors);
}

std::vector<c10::IValue> Sample::run() const {
  std::vector<c10::IValue> stack = arguments();
  operator_subject(get_operator(call_->op)).invoke(stack);
  return stack;
}

Report Sample::check(const CheckOptions& options) const {
  return check_boxed(call_->op, arguments(), options);
}

std::string Sample::to_line() const { return opvet::to_line(*call_); }

internal::Sampler internal::sampler_of(std::string_view op, const CheckOptions& options) {
  const auto source = std::make_shared<Source>(get_operator(subject_named(op, options).info.name), options);
  return [source](std::uint64_t seed, std::string& reason) -> std::optional<SampleTree> {
    constexpr int kMostAttempts = 100;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
      auto drawn = Shrinkable::draw({source, &source->generator()}, Reach::Small, mix(seed, attempt));
      if (!drawn) {
        reason = source->generator().failure();
        return std::nullopt;
      }
      if (source->accepts(drawn->call())) return tree_of(source, *std::move(drawn));
    }
    reason = fmt::format("the operator rejected {} calls in a row", kMostAttempts);
    return std::nullopt;
  };
}

}  // namespace opvet
