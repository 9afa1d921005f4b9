#include "op_registry/spec/spec_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/error.h"
#include "model/pattern.h"
#include "model/text.h"
#include "op_registry/registry.h"
#include "op_registry/spec/declared.h"
#include "op_registry/spec/draw_call.h"

namespace opvet {
namespace {

using Kind = Expression::Kind;
using Operators = std::vector<const OperatorInfo*>;

constexpr int kTrialDraws = 24;

void add_python_subjects(const Mention& pattern, Operators& operators) {
  try {
    for (const std::string& name : python_subjects_matching(pattern.name))
      operators.push_back(&get_operator(name).as_called());
  } catch (const InputError& error) {
    throw InputError(pattern.where, error.what());
  }
}

Operators operators_of(const OperatorSpec& spec, const std::vector<std::string>& names) {
  Operators operators;
  for (const auto& [pattern, where] : spec.patterns) {
    const std::size_t before = operators.size();
    if (is_python_name(pattern) &&
        std::ranges::none_of(names, [&](const auto& op) { return matches(pattern, op); })) {
      add_python_subjects({pattern, where}, operators);
      continue;
    }
    const std::string prefix = pattern.substr(0, pattern.find_first_of("*?[.\\"));
    for (auto name = std::ranges::lower_bound(names, prefix);
         name != names.end() && name->starts_with(prefix); ++name) {
      if (matches(pattern, *name)) operators.push_back(&get_operator(*name));
    }
    if (operators.size() > before) continue;
    std::string hint = did_you_mean(pattern, names);
    if (hint.empty())
      hint = pattern.find("::") == std::string::npos ? "; it lacks a namespace" : "; is its library loaded?";
    throw InputError(where, fmt::format("no operator matches '{}'{}", pattern, hint));
  }
  return operators;
}

class EntryCheck {
 public:
  EntryCheck(const OperatorSpec& spec, Operators operators) : spec_(spec), operators_(std::move(operators)) {
    for (const OperatorInfo* info : operators_) {
      for (const Parameter& argument : info->arguments) arguments_.push_back(argument.name);
    }
  }

  void run() {
    for (const auto& [name, definition] : spec_.args) argument({name, definition.where});
    for (const Mention& mention : spec_.not_differentiable) argument(mention);
    for (const Mention& mention : spec_.keeps_dtype) argument(mention);
    for (const Mention& mention : spec_.mutates_args) written(mention);
    for (const auto& [mention, structure] : spec_.structures) argument(mention);
    for (const auto* definitions : {&spec_.args, &spec_.lets}) {
      for (const auto& [name, definition] : *definitions) names(definition);
    }
    for (const Definition& requirement : spec_.requirements) names(requirement);
    for (std::size_t i = 0; i < spec_.outputs.size(); ++i) output(i);
    for (const OperatorInfo* info : operators_) {
      if (spec_.is_meant_for(*info)) calls(*info);
    }
  }

 private:
  bool is_argument(const std::string& name) const { return std::ranges::count(arguments_, name) > 0; }

  void argument(const Mention& mention) const {
    if (is_argument(mention.name)) return;
    throw InputError(mention.where, fmt::format("{} has no argument '{}'{}", operators_[0]->name,
                                                mention.name, did_you_mean(mention.name, arguments_)));
  }

  void written(const Mention& mention) const {
    argument(mention);
    if (std::ranges::all_of(operators_, &OperatorInfo::is_python)) return;
    throw InputError(mention.where,
                     "mutates_args is for Python subjects: an operator's schema says what it writes");
  }

  void output(std::size_t place) {
    const OutputSpec& output = spec_.outputs[place];
    const auto may_have_it = [&](const auto* info) {
      return info->is_python() || place < info->returns.size();
    };
    if (std::ranges::none_of(operators_, may_have_it)) {
      throw InputError(output.where, fmt::format("{} has no output {}", operators_[0]->name, place));
    }
    if (output.shape) names(*output.shape);
    if (!output.dtype) return;
    for (const std::string& name : output.dtype->arguments) argument({name, output.where});
    if (!output.dtype->overridden_by.empty()) argument({output.dtype->overridden_by, output.where});
  }

  void names(const Definition& definition) {
    if (seen_.insert(&definition).second) pending_.push_back(&definition);
    while (!pending_.empty()) {
      const Definition* next = pending_.back();
      pending_.pop_back();
      names(next->expression, next->where, {});
    }
  }

  void names(const Expression& expression, const FileLine& where, std::vector<std::string> locals) {
    if (expression.kind == Kind::Comprehension) locals.push_back(expression.text);
    if (expression.kind == Kind::Function && expression.text == "columns") locals.emplace_back("row");
    for (const Expression& operand : expression.operands) names(operand, where, locals);
    const std::string& name = expression.text;
    if (expression.kind != Kind::Name || std::ranges::count(locals, name) > 0) return;
    if (const Definition* definition = spec_.find(name)) {
      if (seen_.insert(definition).second) pending_.push_back(definition);
    } else if (!is_argument(name) && !is_predefined(name)) {
      throw InputError(where, fmt::format("unknown name '{}'{}", name, hint_for(name)));
    }
  }

  std::string hint_for(const std::string& name) const {
    std::vector<std::string> known = {"floating", "inexact", "integral", "numeric", "None", "True", "False"};
    std::ranges::copy(arguments_, std::back_inserter(known));
    for (const Dtype dtype : all_dtypes()) known.emplace_back(name_of(dtype));
    for (const auto* definitions : {&spec_.lets, spec_.file_lets.get()}) {
      for (const auto& [let, definition] : *definitions) known.push_back(let);
    }
    const std::string hint = did_you_mean(name, known);
    return hint.empty() ? "; define it under let, or put it in single quotes if it is a string" : hint;
  }

  void calls(const OperatorInfo& info) const {
    if (const Parameter* missing = spec_.undescribed(info)) {
      throw InputError(spec_.where, fmt::format("args does not describe '{}', which has no default in {}",
                                                missing->name, info.schema));
    }
    SeededChooser chooser(0);
    for (int i = 0; i < kTrialDraws; ++i) {
      Dice dice(chooser, i % 3 == 2 ? Reach::Wide : Reach::Small);
      try {
        const std::vector<Value> values = draw_arguments(spec_, info, dice, nullptr);
        for (const OutputSpec& output : spec_.outputs) {
          if (output.shape) declared_shape(spec_, *output.shape, info, values);
        }
      } catch (const DeadEnd&) {
        continue;
      }
    }
  }

  const OperatorSpec& spec_;
  Operators operators_;
  std::vector<std::string> arguments_;
  std::set<const Definition*> seen_;
  std::vector<const Definition*> pending_;
};

}  // namespace

void check_spec(const SpecFile& file) {
  const std::vector<std::string> names = operator_names();
  for (const OperatorSpec& spec : file.entries) {
    // One spec may serve several programs, and each has only some of its Python subjects.
    if (Operators operators = operators_of(spec, names); !operators.empty())
      EntryCheck(spec, std::move(operators)).run();
  }
}

}  // namespace opvet
