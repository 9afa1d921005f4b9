#include "op_registry/generator/backward_form.h"

#include <algorithm>
#include <array>
#include <utility>

#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

using Kind = Source::Kind;

class Matcher {
 public:
  Matcher(const OperatorInfo& forward, std::size_t input)
      : forward_(forward), input_(input), derivation_{&forward} {}

  std::optional<Derivation> match(const OperatorInfo& info) {
    for (const Parameter& argument : info.arguments) {
      std::optional<Source> source = same_named(argument);
      if (!source)
        source = argument.type.kind == TypeKind::Tensor ? tensor_source(argument) : other_source(argument);
      if (!source && (argument.default_value || argument.type.optional)) {
        source = guessed({.constant = argument.default_value.value_or(None{})});
      }
      if (!source) return std::nullopt;
      derivation_.sources.push_back(std::move(*source));
    }
    return gradients_ > 0 ? std::optional(std::move(derivation_)) : std::nullopt;
  }

 private:
  Source guessed(Source source) {
    derivation_.exact = false;
    return source;
  }

  std::optional<Source> same_named(const Parameter& argument) const {
    std::string_view name = argument.name;
    if (name.starts_with("saved_")) name.remove_prefix(std::string_view("saved_").size());
    const std::optional<std::size_t> index =
        forward_.argument_index(name == "train" && !forward_.argument_index(name) ? "training" : name);
    if (!index || is_anonymous(argument)) return std::nullopt;
    const Type& type = forward_.arguments[*index].type;
    if (type.kind != argument.type.kind || type.list != argument.type.list) return std::nullopt;
    return Source{Kind::Argument, *index};
  }

  std::optional<Source> tensor_source(const Parameter& argument) {
    const std::vector<std::string> words = words_of(argument.name);
    const auto& returns = forward_.returns;
    if (argument.type.list || words.empty()) return std::nullopt;
    if (any_among(words, "grad grads gradient dout dy dz doutput gout") && gradients_ < returns.size()) {
      return Source{Kind::LikeOutput, gradients_++};
    }
    if (const auto named = std::ranges::find(returns, argument.name, &Parameter::name);
        named != returns.end()) {
      return Source{Kind::Output, static_cast<std::size_t>(named - returns.begin())};
    }
    if (among(words.front(), "self input x")) return Source{Kind::Argument, input_};
    if (among(words.back(), "output result out y")) return Source{Kind::Output, 0};
    // What is left was saved by the forward operator, in the order of its outputs.
    if (saved_ + 1 < returns.size()) return guessed({Kind::Output, ++saved_});
    if (any_among(words_of(forward_.base_name()), argument.name)) return guessed({Kind::Output, 0});
    return std::nullopt;
  }

  std::optional<Source> other_source(const Parameter& argument) {
    const std::vector<std::string> words = words_of(argument.name);
    const Type& type = argument.type;
    if (words.empty()) return std::nullopt;
    if (type.kind == TypeKind::Bool && type.list) return Source{.constant = List(type.length, true)};
    if (type.kind == TypeKind::Bool) return guessed({.constant = argument.default_value.value_or(false)});
    if (type.kind == TypeKind::Dtype) return Source{Kind::DtypeOf, input_};
    if (type.kind != TypeKind::Int) return std::nullopt;
    if (type.list && among(words.back(), "size sizes shape") &&
        (words.size() == 1 || among(words.front(), "input self x"))) {
      return Source{Kind::ShapeOf, input_};
    }
    constexpr std::array<std::string_view, 4> kAxes = {"batch_size num_weights", "channels", "height",
                                                       "width"};
    for (std::size_t axis = 0; axis < kAxes.size() && !type.list; ++axis) {
      if (among(argument.name, kAxes.at(axis))) return guessed({Kind::SizeOf, input_, axis});
    }
    return std::nullopt;
  }

  const OperatorInfo& forward_;
  std::size_t input_;
  Derivation derivation_;
  std::size_t gradients_ = 0;
  std::size_t saved_ = 0;
};

}  // namespace

std::vector<std::string> forward_names_of(const OperatorInfo& info) {
  const std::string space = std::string(info.name_space()) + "::";
  const std::string_view name = info.base_name().substr(space.size());
  for (const std::string_view suffix : {"_backward", "_backward_data", "_bwd"}) {
    if (!name.ends_with(suffix)) continue;
    const std::string stem(name.substr(0, name.size() - suffix.size()));
    const std::string other = stem.starts_with('_') ? stem.substr(1) : "_" + stem;
    return {space + stem + "_forward", space + stem + "_fwd", space + stem, space + other};
  }
  return {};
}

std::optional<Derivation> match_backward(const OperatorInfo& info, const OperatorInfo& forward) {
  const auto input = std::ranges::find_if(forward.arguments, [](const Parameter& argument) {
    return argument.type.kind == TypeKind::Tensor && !argument.type.list && !argument.type.optional;
  });
  if (input == forward.arguments.end()) return std::nullopt;
  return Matcher(forward, input - forward.arguments.begin()).match(info);
}

}  // namespace opvet
