#include "op_registry/spec/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "op_registry/spec/tokens.h"

namespace opvet {
namespace {

using Kind = Expression::Kind;

struct Infix {
  std::string_view symbol;
  int level;
};

constexpr int kNotLevel = 3;
constexpr int kSignLevel = 8;
constexpr auto kInfixes = std::to_array<Infix>({{"or", 1},
                                                {"and", 2},
                                                {"==", 4},
                                                {"!=", 4},
                                                {"<", 4},
                                                {"<=", 4},
                                                {">", 4},
                                                {">=", 4},
                                                {"in", 4},
                                                {"..", 5},
                                                {"+", 6},
                                                {"-", 6},
                                                {"*", 7},
                                                {"/", 7},
                                                {"//", 7},
                                                {"%", 7}});

void limit_nesting(int depth) {
  if (depth > kMaxExpressionHeight) {
    throw ExpressionError(fmt::format("the expression nests more than {} deep", kMaxExpressionHeight));
  }
}

void append(Expression& parent, Expression operand) {
  parent.height = std::max(parent.height, operand.height + 1);
  limit_nesting(parent.height);
  parent.operands.push_back(std::move(operand));
}

template <class... Operands>
Expression node(Kind kind, std::string_view text, Operands... operands) {
  Expression made{.kind = kind, .text = std::string(text)};
  (append(made, std::move(operands)), ...);
  return made;
}

Expression literal(Value value) { return {.value = std::move(value)}; }

template <class Number>
Expression number(std::string_view text) {
  Number value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) {
    throw ExpressionError(fmt::format("the number {} is out of range", text));
  }
  return literal(value);
}

Expression word(std::string_view text) {
  if (text == "None") return literal(None{});
  if (text == "True" || text == "true") return literal(true);
  if (text == "False" || text == "false") return literal(false);
  if (text == "inf" || text == "Infinity") return literal(std::numeric_limits<double>::infinity());
  if (text == "nan" || text == "NaN") return literal(std::numeric_limits<double>::quiet_NaN());
  return node(Kind::Name, text);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokens_of(text)) {}

  Expression whole() {
    Expression parsed = conditional();
    if (peek().kind != Token::Kind::End) fail("the end of the expression");
    return parsed;
  }

 private:
  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  bool at(std::string_view text, std::size_t ahead = 0) const {
    return peek(ahead).kind != Token::Kind::String && peek(ahead).text == text;
  }

  bool take(std::string_view text) {
    if (!at(text)) return false;
    ++next_;
    return true;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    const std::string found = peek().kind == Token::Kind::End ? "nothing" : fmt::format("'{}'", peek().text);
    throw ExpressionError(fmt::format("expected {}, found {}", expected, found));
  }

  void expect(std::string_view text) {
    if (!take(text)) fail(fmt::format("'{}'", text));
  }

  std::string_view name() {
    if (peek().kind != Token::Kind::Word) fail("a name");
    return tokens_[next_++].text;
  }

  Expression conditional() {
    limit_nesting(++depth_);
    Expression parsed = choice();
    if (take("if")) {
      Expression condition = choice();
      expect("else");
      parsed = node(Kind::Conditional, "", std::move(condition), std::move(parsed), conditional());
    }
    --depth_;
    return parsed;
  }

  Expression choice() {
    Expression first = infix(0);
    if (!at("|")) return first;
    Expression parsed = node(Kind::Choice, "", std::move(first));
    while (take("|")) append(parsed, infix(0));
    return parsed;
  }

  /// Takes the operators that bind more tightly than `level`.
  Expression infix(int level) {
    limit_nesting(++depth_);
    Expression left = prefixed();
    while (true) {
      const auto* found =
          std::ranges::find_if(kInfixes, [&](const Infix& infix) { return at(infix.symbol); });
      if (found == kInfixes.end() || found->level <= level) break;
      ++next_;
      left = node(found->symbol == ".." ? Kind::Range : Kind::Binary, found->symbol, std::move(left),
                  infix(found->level));
    }
    --depth_;
    return left;
  }

  Expression prefixed() {
    if (take("not")) return node(Kind::Not, "", infix(kNotLevel));
    if (take("-")) return node(Kind::Binary, "-", literal(std::int64_t{0}), infix(kSignLevel));
    Expression parsed = primary();
    while (at("[") || at(".")) {
      if (take("[")) {
        parsed = subscript(std::move(parsed));
        continue;
      }
      ++next_;
      parsed = node(Kind::Function, name(), std::move(parsed));
      if (take("(")) items(parsed, ")");
    }
    return parsed;
  }

  Expression primary() {
    if (take("[")) return sequence();
    if (take("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    const Token token = peek();
    if (token.kind == Token::Kind::Symbol || token.kind == Token::Kind::End) fail("a value");
    ++next_;
    if (token.kind == Token::Kind::Integer) return number<std::int64_t>(token.text);
    if (token.kind == Token::Kind::Real) return number<double>(token.text);
    if (token.kind == Token::Kind::String) return literal(std::string(token.text));
    if (token.kind == Token::Kind::Word && !at("(")) return word(token.text);
    Expression call = node(token.kind == Token::Kind::Word ? Kind::Function : Kind::Operator, token.text);
    expect("(");
    items(call, ")");
    return call;
  }

  Expression sequence() {
    Expression parsed = node(Kind::Sequence, "");
    if (take("]")) return parsed;
    Expression first = item(parsed);
    if (first.kind != Kind::Splice && take("for")) {
      const std::string_view variable = name();
      expect("in");
      parsed = node(Kind::Comprehension, variable, std::move(first), conditional());
      expect("]");
      return parsed;
    }
    append(parsed, std::move(first));
    further_items(parsed, "]");
    return parsed;
  }

  Expression subscript(Expression base) {
    Expression parsed = node(Kind::Index, "", std::move(base));
    if (take("]")) return parsed;
    append(parsed, at(":") ? literal(None{}) : item(parsed));
    if (parsed.operands.back().kind != Kind::Splice && take(":")) {
      parsed.kind = Kind::Slice;
      append(parsed, at("]") ? literal(None{}) : conditional());
      expect("]");
    } else {
      further_items(parsed, "]");
    }
    return parsed;
  }

  Expression item(const Expression& parent) {
    if (parent.kind == Kind::Operator) {
      if (take("...")) return node(Kind::Ellipsis, "");
      if (at("=", 1)) {
        const std::string_view keyword = name();
        ++next_;
        return node(Kind::Keyword, keyword, conditional());
      }
    } else if (parent.kind != Kind::Function && take("*")) {
      return node(Kind::Splice, "", conditional());
    }
    return conditional();
  }

  void items(Expression& parent, std::string_view close) {
    if (take(close)) return;
    append(parent, item(parent));
    further_items(parent, close);
  }

  void further_items(Expression& parent, std::string_view close) {
    while (take(",") && !at(close)) append(parent, item(parent));
    if (!take(close)) fail(fmt::format("',' or '{}'", close));
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression parse_expression(std::string_view text) { return Parser(text).whole(); }

}  // namespace opvet
