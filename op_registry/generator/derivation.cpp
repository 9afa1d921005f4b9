#include "op_registry/generator/derivation.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "op_registry/generator/backward_form.h"
#include "op_registry/registry.h"

namespace opvet {
namespace {

using Kind = Source::Kind;
using Matcher = std::optional<Derivation> (*)(const OperatorInfo& info, const OperatorInfo& base);

bool has_out(const OperatorInfo& info) { return std::ranges::any_of(info.arguments, &Parameter::is_out); }

bool same_type(const Type& a, const Type& b) {
  return a.kind == b.kind && a.list == b.list && a.optional == b.optional;
}

/// Whether the base has a default for each argument that is not passed on.
bool needs_no_more(const OperatorInfo& base, const Derivation& derivation) {
  for (std::size_t i = 0; i < base.arguments.size(); ++i) {
    const bool used = std::ranges::any_of(derivation.sources, [&](const Source& source) {
      return source.index == i && source.kind != Kind::LikeOutput && source.kind != Kind::Constant;
    });
    if (!used && !base.arguments[i].default_value) return false;
  }
  return true;
}

/// The same arguments, by name or else by place, and an `out` for each output.
std::optional<Derivation> match_same(const OperatorInfo& info, const OperatorInfo& base) {
  Derivation derivation{&base};
  std::size_t outs = 0;
  for (std::size_t i = 0; i < info.arguments.size(); ++i) {
    const Parameter& argument = info.arguments[i];
    if (argument.is_out()) {
      if (outs >= base.returns.size() || !same_type(argument.type, base.returns[outs].type))
        return std::nullopt;
      derivation.sources.push_back({Kind::LikeOutput, outs++});
      continue;
    }
    const std::size_t place = i - outs;
    const bool renamed = place < base.arguments.size() && !info.argument_index(base.arguments[place].name);
    const std::size_t index =
        base.argument_index(argument.name).value_or(renamed ? place : base.arguments.size());
    if (index >= base.arguments.size() || !same_type(argument.type, base.arguments[index].type))
      return std::nullopt;
    derivation.sources.push_back({Kind::Argument, index});
  }
  return needs_no_more(base, derivation) ? std::optional(std::move(derivation)) : std::nullopt;
}

std::optional<Derivation> match_foreach(const OperatorInfo& info, const OperatorInfo& base) {
  Derivation derivation{&base};
  if (info.arguments.size() > base.arguments.size()) return std::nullopt;
  for (std::size_t i = 0; i < info.arguments.size(); ++i) {
    const Type& type = info.arguments[i].type;
    const Type& base_type = base.arguments[i].type;
    if (type.kind != base_type.kind || base_type.list || (base_type.optional && !type.optional))
      return std::nullopt;
    const Kind single = type.kind == TypeKind::Tensor ? Kind::ZeroDim : Kind::Argument;
    derivation.sources.push_back({type.list ? Kind::EachCall : single, i});
  }
  return needs_no_more(base, derivation) ? std::optional(std::move(derivation)) : std::nullopt;
}

/// Among the overloads of these names, the first that passes on the most and has the least left over.
std::optional<Derivation> best_match(const OperatorInfo& info, const std::vector<std::string>& names,
                                     Matcher match) {
  const auto misfit = [](const Derivation& derivation) {
    const auto passed = std::ranges::count(derivation.sources, Kind::Argument, &Source::kind);
    return std::tuple(-passed, !derivation.exact, derivation.base->arguments.size());
  };
  std::optional<Derivation> best;
  for (const std::string& name : names) {
    for (const std::string& overload : overloads_of(name)) {
      const OperatorInfo* base = find_operator(overload);
      if (base == nullptr || base->name == info.name || has_out(*base) || !base->runs_on_cpu()) continue;
      std::optional<Derivation> derivation = match(info, *base);
      if (derivation && (!best || misfit(*derivation) < misfit(*best))) best = std::move(derivation);
    }
  }
  return best;
}

}  // namespace

bool Derivation::uses(Source::Kind kind) const {
  return std::ranges::find(sources, kind, &Source::kind) != sources.end();
}

std::optional<Derivation> derivation_of(const OperatorInfo& info) {
  if (info.is_python()) return std::nullopt;
  const std::string name(info.base_name());
  const std::string space = std::string(info.name_space()) + "::";
  const std::string bare = name.substr(space.size());
  const auto without = [&](std::string_view suffix) { return name.substr(0, name.size() - suffix.size()); };
  if (has_out(info)) {
    return best_match(info, {name.ends_with("_out") ? without("_out") : name, name + "_functional"},
                      match_same);
  }
  if (bare.starts_with("__i") && bare.ends_with("__"))
    return best_match(info, {space + "__" + bare.substr(3)}, match_same);
  for (const std::string_view suffix : {"_", "_copy", "_functional"}) {
    if (!name.ends_with(suffix) || name.ends_with("__")) continue;
    // `index_copy` is no copy of `index`: only views have such a form.
    std::optional<Derivation> derivation = best_match(info, {without(suffix)}, match_same);
    const bool of_view =
        derivation && !derivation->base->returns.empty() && !derivation->base->returns[0].alias_sets.empty();
    if (derivation && (suffix != "_copy" || of_view)) return derivation;
  }
  if (constexpr std::string_view kForeach = "_foreach_"; bare.starts_with(kForeach) && !bare.ends_with('_')) {
    return best_match(info, {space + bare.substr(kForeach.size())}, match_foreach);
  }
  return best_match(info, forward_names_of(info), match_backward);
}

}  // namespace opvet
