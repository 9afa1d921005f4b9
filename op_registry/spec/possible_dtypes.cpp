#include "op_registry/spec/possible_dtypes.h"

#include <algorithm>
#include <set>
#include <span>

#include "op_registry/draw.h"

namespace opvet {
namespace {

using Kind = Expression::Kind;

/// Definitions may refer to each other in a circle, which only evaluating them reports.
constexpr int kMostSteps = 2000;

/// A tensor and a dtype are followed alike: `x.dtype[N]` and `like(x)` both lead to the dtypes of `x`.
class Search {
 public:
  explicit Search(const OperatorSpec& spec) : spec_(spec) {}

  /// False if some branch gives a dtype that only drawing would show.
  bool follow(const Expression& expression) {
    const std::span<const Expression> operands = expression.operands;
    if (++steps_ > kMostSteps) return false;
    switch (expression.kind) {
      case Kind::Literal: return true;
      case Kind::Name: return follow_name(expression.text);
      case Kind::Sequence:
      case Kind::Splice:
      case Kind::Choice: return follow_all(operands);
      case Kind::Conditional: return follow_all(operands.subspan(1));
      case Kind::Comprehension:
      case Kind::Slice:
      case Kind::Index: return follow(operands[0]);
      case Kind::Function:
        if (expression.text == "mostly") return follow_all(operands);
        if (expression.text == "to" || expression.text == "repeat") return follow(operands.back());
        return !operands.empty() && follow(operands[0]);
      default: return false;
    }
  }

  const std::set<Dtype>& found() const { return found_; }

 private:
  bool follow_all(std::span<const Expression> expressions) {
    return std::ranges::all_of(expressions, [&](const Expression& one) { return follow(one); });
  }

  bool follow_name(const std::string& name) {
    if (const Definition* definition = spec_.find(name)) return follow(definition->expression);
    const auto dtype = parse_dtype(name);
    const std::vector<Dtype> named = dtype ? std::vector{*dtype} : dtype_group(name);
    found_.insert(named.begin(), named.end());
    return !named.empty();
  }

  const OperatorSpec& spec_;
  std::set<Dtype> found_;
  int steps_ = 0;
};

}  // namespace

std::vector<Dtype> dtype_group(std::string_view name) {
  std::vector<Dtype> group;
  for (const Dtype dtype : common_dtypes()) {
    const DtypeKind kind = kind_of(dtype);
    if (name == "any" || (name == "floating" && kind == DtypeKind::Floating) ||
        (name == "inexact" && is_inexact(dtype)) || (name == "integral" && kind == DtypeKind::Integer) ||
        (name == "real" && (kind == DtypeKind::Floating || kind == DtypeKind::Integer)) ||
        (name == "numeric" && kind != DtypeKind::Bool)) {
      group.push_back(dtype);
    }
  }
  return group;
}

std::vector<Dtype> possible_dtypes(const OperatorSpec& spec, const Expression& expression) {
  Search search(spec);
  if (!search.follow(expression)) return {};
  return {search.found().begin(), search.found().end()};
}

std::string dtype_source(const OperatorSpec& spec, const OperatorInfo& info, const std::string& name) {
  std::string source = name;
  const Expression* expression = &spec.find(name)->expression;
  for (int step = 0; step < kMostSteps; ++step) {
    const bool is_function = expression->kind == Kind::Function && !expression->operands.empty();
    const Definition* named = expression->kind == Kind::Name ? spec.find(expression->text) : nullptr;
    if (named != nullptr) {
      if (info.argument_index(expression->text)) source = expression->text;
      expression = &named->expression;
    } else if (is_function && expression->text == "to") {
      expression = &expression->operands.back();
    } else if (expression->kind == Kind::Index ||
               (is_function && expression->text != "mostly" && expression->text != "repeat")) {
      expression = &expression->operands.front();
    } else {
      break;
    }
  }
  return source;
}

}  // namespace opvet
