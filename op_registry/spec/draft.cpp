#include "op_registry/spec/draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "model/text.h"
#include "op_registry/binding.h"
#include "op_registry/spec/draw_call.h"

namespace opvet {
namespace {

using Bound = std::vector<Value>;

constexpr std::size_t kMostAlternatives = 4;
constexpr int kTrialCalls = 60;
constexpr std::int64_t kFewestForSign = 6;  // Fewer positive values than this may be chance.

std::vector<const TensorValue*> tensors_of(const Bound& call) {
  std::vector<const TensorValue*> tensors;
  for (const Value& value : call)
    for_each_tensor(value, [&](const TensorValue& tensor) { tensors.push_back(&tensor); });
  return tensors;
}

bool is_full(const Bound& call) {
  return std::ranges::all_of(tensors_of(call),
                             [](const auto* tensor) { return element_count(tensor->shape) > 0; });
}

/// The ranks of an argument's tensors.
std::vector<std::size_t> form_of(const Value& value) {
  std::vector<std::size_t> ranks;
  for_each_tensor(value, [&](const TensorValue& tensor) { ranks.push_back(tensor.shape.size()); });
  return ranks;
}

/// A TOML string.
std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                                  : std::string(1, c);
  }
  return result + '"';
}

/// The expression for a value that holds no tensor.
std::string literal_text(const Value& value) {
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (const auto* integer = value.get_if<std::int64_t>())
    return fmt::to_string(std::max(*integer, -INT64_MAX));
  if (const auto* number = value.get_if<double>()) return describe(*number);
  if (const auto* number = value.get_if<std::complex<double>>()) return describe(number->real());
  if (const auto* text = value.get_if<std::string>()) {
    return fmt::format("{0}{1}{0}", text->find('\'') == std::string::npos ? '\'' : '"', *text);
  }
  if (const auto* dtype = value.get_if<Dtype>()) return std::string(name_of(*dtype));
  if (const auto* layout = value.get_if<Layout>()) return std::string(name_of(*layout));
  if (const auto* format = value.get_if<MemoryFormat>()) return std::string(name_of(*format));
  if (const auto* list = value.get_if<List>()) {
    return fmt::format("[{}]", fmt::join(*list | std::views::transform(literal_text), ", "));
  }
  return value.is<Device>() ? "cpu" : "None";
}

/// Generalises from one model call, only as far as the calls of the same ranks bear out.
class Drafter {
 public:
  Drafter(const OperatorInfo& info, std::vector<Bound> calls) : info_(info) {
    const auto merit = [](const Bound& call) { return std::pair(is_full(call), tensors_of(call).size()); };
    model_ = *std::ranges::max_element(calls, {}, merit);
    for (Bound& call : calls) {
      const auto alike = [](const Value& a, const Value& b) { return form_of(a) == form_of(b); };
      const auto alike_or_absent = [&](const Value& a, const Value& b) {
        return a.is<None>() || alike(a, b);
      };
      if (std::ranges::equal(call, model_, alike_or_absent)) related_.push_back(call);
      if (is_full(call) && std::ranges::equal(call, model_, alike)) peers_.push_back(std::move(call));
    }
    if (peers_.empty()) peers_.push_back(model_);
  }

  std::string arguments() {
    std::string lines;
    for (std::size_t i = 0; i < model_.size(); ++i) {
      lines += fmt::format("args.{} = {}\n", info_.arguments[i].name, toml_string(argument(i)));
    }
    return lets_ + lines;
  }

 private:
  std::string argument(std::size_t place) {
    std::vector<std::string> texts;
    if (form_of(model_[place]).empty()) {
      texts.push_back(literal_text(model_[place]));
      for (const Bound& peer : peers_) {
        const std::string text = literal_text(peer[place]);
        if (texts.size() < kMostAlternatives && std::ranges::count(texts, text) == 0) texts.push_back(text);
      }
    } else {
      texts.push_back(tensors(model_[place]));
      if (std::ranges::any_of(related_, [&](const Bound& call) { return call[place].is<None>(); }))
        texts.emplace_back("None");
    }
    return fmt::format("{}", fmt::join(texts, " | "));
  }

  std::string tensors(const Value& value) {
    if (const auto* list = value.get_if<List>()) {
      std::vector<std::string> texts;
      for (const Value& element : *list) texts.push_back(tensors(element));
      return fmt::format("[{}]", fmt::join(texts, ", "));
    }
    const auto* tensor = value.get_if<TensorValue>();
    if (tensor == nullptr) return literal_text(value);
    const std::size_t place = next_tensor_++;
    std::vector<std::string> sizes;
    for (std::size_t dim = 0; dim < tensor->shape.size(); ++dim) sizes.push_back(size(place, dim));
    return fmt::format("{}[{}]{}", name_of(tensor->dtype), fmt::join(sizes, ", "), values(place));
  }

  /// Sizes that went together in every call share a name, a common factor is kept, and a size that never
  /// changed stays a number.
  std::string size(std::size_t tensor, std::size_t dim) {
    Shape history;
    for (const Bound& peer : peers_) history.push_back(tensors_of(peer)[tensor]->shape[dim]);
    const auto [least, most] = std::ranges::minmax(history);
    if (least == most) return fmt::to_string(least);
    const std::int64_t factor =
        std::accumulate(history.begin(), history.end(), least, std::gcd<std::int64_t, std::int64_t>);
    for (std::int64_t& seen : history) seen /= factor;
    const auto [entry, is_new] = size_names_.try_emplace(history);
    if (is_new) {
      do {
        entry->second = fmt::format("N{}", ++sizes_named_);
      } while (info_.argument_index(entry->second));
      lets_ += fmt::format("let.{} = \"size({})\"\n", entry->second, least / factor);
    }
    return factor == 1 ? entry->second : fmt::format("{} * {}", factor, entry->second);
  }

  /// Keeps to the range seen if that looks like a constraint: indices, or floats of one sign.
  std::string values(std::size_t tensor) const {
    double least = HUGE_VAL;
    double most = -HUGE_VAL;
    std::int64_t common = INT64_MAX;  // The greatest value that no call stayed under.
    std::int64_t count = 0;
    for (const Bound& peer : peers_) {
      const TensorValue& seen = *tensors_of(peer)[tensor];
      if (!seen.data || element_count(seen.shape) == 0) continue;
      std::visit(
          [&](const auto& data) {
            const auto [low, high] = std::ranges::minmax(data);
            least = std::min(least, static_cast<double>(low));
            most = std::max(most, static_cast<double>(high));
            if (!is_inexact(seen.dtype)) common = std::min(common, static_cast<std::int64_t>(high));
            count += std::ssize(data);
          },
          *seen.data);
    }
    const Dtype dtype = tensors_of(model_)[tensor]->dtype;
    if (dtype == Dtype::Bool || !std::isfinite(most - least) || least < 0) return "";
    if (dtype == Dtype::Int64 || dtype == Dtype::Int32) most = std::min(most, static_cast<double>(common));
    if (!is_inexact(dtype)) return fmt::format(".between({}, {})", least, most);
    return count < kFewestForSign ? "" : fmt::format(".between({:.3g}, {:.3g})", least, most);
  }

  const OperatorInfo& info_;
  Bound model_;
  std::vector<Bound> peers_;    ///< Of the model's ranks, with no empty tensor.
  std::vector<Bound> related_;  ///< Of the model's ranks, or with tensors left out.
  std::map<Shape, std::string> size_names_;
  std::string lets_;
  std::size_t next_tensor_ = 0;
  int sizes_named_ = 0;
};

std::string blank_arguments(const OperatorInfo& info) {
  std::string lines = "# No call was accepted. Describe the arguments, and remove the comment marks.\n";
  for (const Parameter& argument : info.arguments) {
    std::string example = argument.type.kind == TypeKind::Tensor ? "floating[N, C]" : "1";
    if (argument.type.kind == TypeKind::String) example = "'text'";
    if (argument.type.kind == TypeKind::Bool) example = "False | True";
    if (argument.type.list)
      example = fmt::format("repeat({}, {})", std::max(argument.type.length, 1), example);
    if (argument.default_value) example = literal_text(*argument.default_value);
    lines += fmt::format("# args.{} = {}\n", argument.name, toml_string(example));
  }
  return lines;
}

/// What the operator says if it rejects more than a tenth of the entry's calls, or dies on one.
std::optional<std::string> objection_to(const std::string& entry, const OperatorInfo& info,
                                        Executor& executor) {
  const SpecFile file = parse_spec(entry, "the draft");
  SeededChooser chooser(0);
  int rejected = 0;
  for (int i = 0; i < kTrialCalls; ++i) {
    Dice dice(chooser, i % 2 == 0 ? Reach::Small : Reach::Wide);
    Probe probe;
    try {
      const Call call =
          make_call(info, draw_arguments(file.entries.at(0), info, dice, nullptr), Origin::Guessed);
      probe = executor.probe(call, ProbeDepth::Forward);
    } catch (const DeadEnd&) {
      continue;
    }
    if (probe.accepted()) continue;
    if (probe.killed() || ++rejected > kTrialCalls / 10) return first_line(probe.error);
  }
  return std::nullopt;
}

std::string why_objected(std::string objection) {
  std::ranges::replace_if(objection, [](char c) { return c < ' ' || c > '~'; }, ' ');
  return fmt::format(
      "# This misses a constraint. Correct it, and remove the comment marks.\n# The operator said: {}\n",
      objection);
}

std::string commented_out(std::string_view lines) {
  std::string text;
  for (bool line_starts = true; const char c : lines) {
    if (std::exchange(line_starts, c == '\n')) text += "# ";
    text += c;
  }
  return text;
}

}  // namespace

std::string draft_spec_header() {
  return fmt::format(
      "# A draft. A spec vouches for its calls, so only what was drafted from given or recorded calls is "
      "live.\n"
      "# Widen each argument to all that the operator should take:\n"
      "# `floating[N, C]` is any floating dtype and any two sizes, `1..3` a range, and `a | b` either one.\n"
      "format = {}\n",
      kSpecFormat);
}

std::string draft_spec(const OperatorInfo& info, const std::vector<Call>& accepted, Executor* executor) {
  std::vector<Bound> calls;
  calls.reserve(accepted.size());
  for (const Call& call : accepted) calls.push_back(bind_call(info, call));
  std::string schema = info.schema;
  std::ranges::replace(schema, '\n', ' ');
  const std::string name = info.overload().empty() && !info.is_python() ? info.name + ".default" : info.name;
  const std::string head = fmt::format("\n# {}\n[[operator]]\nname = {}\n", schema, toml_string(name));
  if (calls.empty()) return head + blank_arguments(info);
  const std::string arguments = Drafter(info, std::move(calls)).arguments();
  // A kernel that checks little accepts calls that make no sense, and a spec would vouch for them.
  if (std::ranges::count(accepted, Origin::Given, &Call::origin) == 0)
    return head + "# Guessed. If callers may make all these calls, remove the comment marks.\n" +
           commented_out(arguments);
  const auto objection = executor == nullptr ? std::nullopt : objection_to(head + arguments, info, *executor);
  return head + (objection ? why_objected(*objection) + commented_out(arguments) : arguments);
}

}  // namespace opvet
