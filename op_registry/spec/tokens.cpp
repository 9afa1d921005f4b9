#include "op_registry/spec/tokens.h"

#include <fmt/format.h>

#include <array>

#include "op_registry/spec/expression.h"

namespace opvet {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  Token next() {
    while (std::string_view(" \t\r\n").find(peek()) != std::string_view::npos) ++end_;
    text_.remove_prefix(end_);
    end_ = 0;
    if (text_.empty()) return {};
    if (is_letter(peek())) return word();
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (peek() == '\'' || peek() == '"') return string();
    return symbol();
  }

 private:
  char peek(std::size_t ahead = 0) const { return end_ + ahead < text_.size() ? text_[end_ + ahead] : '\0'; }
  Token token(Token::Kind kind) const { return {kind, text_.substr(0, end_)}; }

  void skip_word(std::size_t prefix) {
    end_ += prefix;
    while (is_letter(peek()) || is_digit(peek())) ++end_;
  }

  void skip_digits(std::size_t prefix) {
    end_ += prefix;
    while (is_digit(peek())) ++end_;
  }

  Token word() {
    if (text_.starts_with("torch.") && is_letter(peek(6))) text_.remove_prefix(6);
    skip_word(0);
    if (peek() != ':' || peek(1) != ':') return token(Token::Kind::Word);
    skip_word(2);
    if (peek() == '.' && is_letter(peek(1))) skip_word(1);
    return token(Token::Kind::Operator);
  }

  Token number() {
    skip_digits(0);
    const std::size_t whole = end_;
    if (peek() == '.' && peek(1) != '.') skip_digits(1);
    const std::size_t sign = peek(1) == '-' || peek(1) == '+' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) skip_digits(1 + sign);
    return token(end_ == whole ? Token::Kind::Integer : Token::Kind::Real);
  }

  Token string() {
    const std::size_t close = text_.find(peek(), 1);
    if (close == std::string_view::npos) throw ExpressionError("a string lacks its closing quote");
    end_ = close + 1;
    return {Token::Kind::String, text_.substr(1, close - 1)};
  }

  Token symbol() {
    constexpr auto kSymbols =
        std::to_array<std::string_view>({"...", "..", "//", "==", "!=", "<=", ">=", "<", ">", "=", "+", "-",
                                         "*",   "/",  "%",  "|",  "(",  ")",  "[",  "]", ",", ":", "."});
    for (const std::string_view symbol : kSymbols) {
      if (!text_.starts_with(symbol)) continue;
      end_ = symbol.size();
      return token(Token::Kind::Symbol);
    }
    const bool printable = peek() > ' ' && peek() <= '~';
    throw ExpressionError(printable ? fmt::format("unexpected '{}'", peek())
                                    : "unexpected character: outside its strings, an expression is ASCII");
  }

  std::string_view text_;
  std::size_t end_ = 0;
};

}  // namespace

std::vector<Token> tokens_of(std::string_view text) {
  Scanner scanner(text);
  std::vector<Token> tokens = {scanner.next()};
  while (tokens.back().kind != Token::Kind::End) tokens.push_back(scanner.next());
  return tokens;
}

}  // namespace opvet
