#include "model/symbols.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string_view>

namespace opvet {
namespace {

/// The place of the bracket that closes the one at `start`. Within parentheses, `<` and `>` may be operators.
std::size_t closing_bracket(std::string_view text, std::size_t start) {
  int angles = 0;
  int others = 0;
  for (std::size_t at = start; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[') ++others;
    if (c == ')' || c == ']') --others;
    if (others == 0 && c == '<') ++angles;
    if (others == 0 && c == '>') --angles;
    if (angles == 0 && others == 0) return at;
  }
  return text.size();
}

/// What follows the word `operator`: `()` from `()(int) const`, or ` bool` from ` bool() const`.
std::string_view operator_sign(std::string_view rest) {
  if (rest.starts_with("()")) return "()";
  return rest.substr(0, rest.starts_with(' ') ? rest.find('(') : rest.find_first_not_of("+-*/%^&|~!=<>,[]"));
}

std::string qualified_name(std::string_view signature) {
  std::string name;
  for (std::size_t at = 0; at < signature.size(); ++at) {
    const char c = signature[at];
    const bool is_past_name = std::string_view("+-*/%^&|~!=<>,[( ").find(c) != std::string_view::npos;
    if (is_past_name && (name == "operator" || name.ends_with("::operator")))
      return name.append(operator_sign(signature.substr(at)));
    if (c == '{' || (c == '(' && !name.empty())) break;
    if (c == '<' || c == '[' || c == '(') {
      at = closing_bracket(signature, at);
    } else if (c == ' ') {
      name.clear();  // That was the return type.
    } else {
      name += c;
    }
  }
  return name.substr(0, name.find_last_not_of(':') + 1);
}

}  // namespace

std::string demangle(const std::string& symbol) {
  // The demangler also reads types, and would turn a C function `f` into `float`.
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> signature(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return signature ? signature.get() : symbol;
}

std::string function_name(const std::string& symbol) {
  std::string signature = demangle(symbol);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (auto at = signature.find(kAnonymous); at != std::string::npos; at = signature.find(kAnonymous, at)) {
    signature.erase(at, kAnonymous.size());
  }
  // A kernel that was inlined into the dispatcher's wrapper survives as its template argument.
  const std::size_t pointer = signature.find(", &", signature.find("CompileTimeFunctionPointer<"));
  if (pointer != std::string::npos) {
    const std::size_t start = signature.find_first_not_of(", &(", pointer);
    return signature.substr(start, signature.find_first_of("(<>", start) - start);
  }
  return qualified_name(std::string_view(signature).substr(0, signature.find(" [clone")));
}

}  // namespace opvet
