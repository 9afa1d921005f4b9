#include "op_registry/generator/derived.h"

#include <algorithm>
#include <span>
#include <utility>

#include "op_registry/binding.h"
#include "op_registry/draw.h"
#include "op_registry/generator/guesser.h"
#include "op_registry/generator/prober.h"

namespace opvet {
namespace {

using Kind = Source::Kind;
using Values = std::vector<Value>;

std::optional<Value> part_of(const Value& value, const Source& source) {
  const auto* tensor = value.get_if<TensorValue>();
  if (tensor == nullptr) return std::nullopt;
  if (source.kind == Kind::ShapeOf) return integers(tensor->shape);
  if (source.kind == Kind::DtypeOf) return tensor->dtype;
  return source.axis < tensor->shape.size() ? std::optional<Value>(tensor->shape[source.axis]) : std::nullopt;
}

/// An output that the base leaves undefined still needs a tensor to stand for it.
Value or_empty(Value value, const Type& type) {
  if (!value.is<None>() || type.optional || type.kind != TypeKind::Tensor) return value;
  return TensorValue{.shape = {0}, .data = std::vector<double>()};
}

class Derived final : public Generator {
 public:
  Derived(const OperatorInfo& info, Derivation derivation, std::unique_ptr<Generator> base,
          Executor& executor, std::uint64_t seed, bool brief)
      : info_(info),
        derivation_(std::move(derivation)),
        base_(std::move(base)),
        executor_(executor),
        seed_(seed),
        brief_(brief) {}

  std::vector<Call> samples(std::uint64_t seed) override {
    const std::vector<Call> base_calls = base_->samples(seed);
    const std::size_t together = derivation_.uses(Kind::EachCall) ? 2 : 1;
    SeededChooser chooser(mix(seed, 1));
    std::vector<Call> calls;
    int merit = 0;
    for (std::size_t at = 0; at < base_calls.size();) {
      // Two calls make a list of unequal tensors, if their other arguments agree well enough.
      std::size_t count = std::min(together, base_calls.size() - at);
      for (; count > 0; --count) {
        std::optional<Call> call = derive(std::span(base_calls).subspan(at, count), chooser, Reach::Small);
        const int own = call ? merit_of(executor_.probe(*call, ProbeDepth::Forward)) : 0;
        if (!call || own == 0) continue;
        merit = std::max(merit, own);
        if (std::ranges::find(calls, *call) == calls.end()) calls.push_back(std::move(*call));
        break;
      }
      at += std::max<std::size_t>(count, 1);
    }
    is_tried_ = true;
    // What guessing found nothing for is no easier with an `out`.
    if (merit >= kFullMerit - 1 || (base_calls.empty() && brief_ && info_.arguments.back().is_out()))
      return calls;
    guesser_ = make_guesser(info_, executor_, brief_);
    std::vector<Call> guessed = guesser_->samples(seed);
    if (guessed.empty() && !calls.empty()) guesser_.reset();
    return guesser_ ? guessed : calls;
  }

  std::optional<Call> draw(Chooser& chooser, Reach reach) override {
    if (!is_tried_) samples(seed_);
    if (guesser_) return guesser_->draw(chooser, reach);
    const std::int64_t count = derivation_.uses(Kind::EachCall) ? draw_between(chooser, 1, 3) : 1;
    std::vector<Call> base_calls;
    for (std::int64_t i = 0; i < count; ++i) {
      if (std::optional<Call> call = base_->draw(chooser, reach)) base_calls.push_back(std::move(*call));
    }
    return base_calls.empty() ? std::nullopt : derive(base_calls, chooser, reach);
  }

  Shape free_sizes(std::uint64_t seed) override {
    if (!is_tried_) samples(seed_);
    return (guesser_ ? guesser_ : base_)->free_sizes(seed);
  }

  std::optional<Call> far_call(const Shape& sizes, Special special, std::uint64_t seed) override {
    if (guesser_) return guesser_->far_call(sizes, special, seed);
    std::optional<Call> call = base_->far_call(sizes, special, seed);
    if (!call) return std::nullopt;
    call->invented |= Invented::Size;  // The base may run out of memory on it.
    SeededChooser chooser(seed);
    return derive(std::span(&*call, 1), chooser, Reach::Small);
  }

  std::string failure() const override {
    return guesser_ ? guesser_->failure()
                    : "its calls come from " + derivation_.base->name + ": " + base_->failure();
  }

 private:
  std::optional<Call> derive(std::span<const Call> base_calls, Chooser& chooser, Reach reach) {
    const Call& first = base_calls.front();
    Probe answer;
    if (derivation_.uses(Kind::Output) || derivation_.uses(Kind::LikeOutput)) {
      answer =
          executor_.probe(first, derivation_.uses(Kind::Output) ? ProbeDepth::Data : ProbeDepth::Forward);
      const bool is_far = has_any(first.invented, Invented::Size);
      if (is_far ? !answer.accepted() || output_elements(answer) > kMaxFarElements : merit_of(answer) == 0)
        return std::nullopt;
    }
    std::vector<Values> bound;
    for (const Call& call : base_calls) bound.push_back(bind_call(*derivation_.base, call));
    Values values;
    for (std::size_t i = 0; i < derivation_.sources.size(); ++i) {
      std::optional<Value> value = value_from(derivation_.sources[i], bound, answer.outputs, chooser, reach);
      if (!value) return std::nullopt;
      const Parameter& argument = info_.arguments[i];
      *value = or_empty(std::move(*value), argument.type);
      if (value->is<None>() && !argument.type.optional) return std::nullopt;
      // Only the caller of an operator that writes can keep its arguments apart.
      if (argument.written) for_each_tensor(*value, [](TensorValue& tensor) { tensor.storage.clear(); });
      values.push_back(std::move(*value));
    }
    const Origin origin = derivation_.exact ? first.origin : Origin::Guessed;
    Call call = make_call(info_, std::move(values), origin, first.context);
    call.invented = Invented::Form;
    for (const Call& base_call : base_calls) call.invented |= base_call.invented;
    return call;
  }

  static std::optional<Value> value_from(const Source& source, const std::vector<Values>& bound,
                                         const Values& outputs, Chooser& chooser, Reach reach) {
    switch (source.kind) {
      case Kind::Constant: return source.constant;
      case Kind::Argument: return bound.front()[source.index];
      case Kind::EachCall: {
        List list;
        for (const Values& values : bound) list.push_back(values[source.index]);
        return list;
      }
      case Kind::ZeroDim: {
        const auto* tensor = bound.front()[source.index].get_if<TensorValue>();
        return draw_tensor(chooser, reach, tensor == nullptr ? Dtype::Float32 : tensor->dtype, {});
      }
      case Kind::ShapeOf:
      case Kind::SizeOf:
      case Kind::DtypeOf: return part_of(bound.front()[source.index], source);
      case Kind::Output:
      case Kind::LikeOutput: break;
    }
    if (source.index >= outputs.size()) return std::nullopt;
    Value value = outputs[source.index];
    for_each_tensor(value, [&](TensorValue& tensor) {
      tensor.requires_grad = false;
      tensor.storage.clear();
      if (source.kind == Kind::Output) return;
      const Layout layout = tensor.layout;
      tensor = draw_tensor(chooser, reach, tensor.dtype, tensor.shape);
      tensor.layout = layout;
      draw_arrangement(chooser, reach, tensor);
    });
    return value;
  }

  const OperatorInfo& info_;
  Derivation derivation_;
  std::unique_ptr<Generator> base_;
  Executor& executor_;
  std::uint64_t seed_;
  bool brief_;
  bool is_tried_ = false;
  std::unique_ptr<Generator> guesser_;  ///< Set if deriving gave nothing useful.
};

}  // namespace

std::unique_ptr<Generator> make_derived_generator(const OperatorInfo& info, Derivation derivation,
                                                  std::unique_ptr<Generator> base, Executor& executor,
                                                  std::uint64_t seed, bool brief) {
  return std::make_unique<Derived>(info, std::move(derivation), std::move(base), executor, seed, brief);
}

}  // namespace opvet
