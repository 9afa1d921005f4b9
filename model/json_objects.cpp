#include "model/json_objects.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "model/error.h"
#include "model/text.h"

namespace opvet {
namespace {

/// Cuts the text into its top-level objects, so that an error can name the line on which its object starts
/// and the limits hold before anything is parsed.
class Splitter {
 public:
  Splitter(std::string_view text, std::string_view noun, std::size_t max_bytes)
      : text_(text), noun_(noun), max_bytes_(max_bytes) {}

  int line() const { return line_; }

  /// Skips white space, and says whether anything follows.
  bool more() {
    while (at_ < text_.size() && trim(text_.substr(at_, 1)).empty()) advance();
    return at_ < text_.size();
  }

  bool take(char wanted) {
    if (!more() || text_[at_] != wanted) return false;
    advance();
    return true;
  }

  /// The next object, with Python's bare `NaN` and `Infinity` put in quotes.
  std::string object() {
    if (!more() || text_[at_] != '{') {
      throw InputError(fmt::format("expected a {}, which starts with '{{', not '{}'", noun_,
                                   first_line(text_.substr(at_, 30))));
    }
    const std::size_t start = at_;
    std::size_t copied = at_;
    std::string json;
    int depth = 0;
    do {
      const char c = text_[at_];
      if (c == '"') {
        skip_string();
      } else if (const std::size_t length = non_finite_length(); length != 0) {
        json += fmt::format("{}\"{}\"", text_.substr(copied, at_ - copied), text_.substr(at_, length));
        copied = at_ += length;
      } else {
        depth += static_cast<int>(c == '{' || c == '[') - static_cast<int>(c == '}' || c == ']');
        if (depth > kMaxNesting)
          throw InputError(fmt::format("the {} nests deeper than the limit of {}", noun_, kMaxNesting));
        advance();
      }
      if (at_ - start > max_bytes_)
        throw InputError(fmt::format("the {} is over the limit of {} MiB", noun_, max_bytes_ >> 20));
    } while (depth > 0 && at_ < text_.size());
    return json.append(text_.substr(copied, at_ - copied));
  }

 private:
  void advance() {
    const char c = text_[at_++];
    if (c == '\n' || (c == '\r' && !text_.substr(at_).starts_with('\n'))) ++line_;
  }

  void skip_string() {
    for (++at_; at_ < text_.size() && text_[at_] != '"'; ++at_) {
      if (text_[at_] == '\\') ++at_;
    }
    at_ = std::min(at_ + 1, text_.size());
  }

  std::size_t non_finite_length() const {
    const char c = text_[at_];
    if (c != 'N' && c != 'I' && c != '-') return 0;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (text_.substr(at_).starts_with(word)) return word.size();
    }
    return 0;
  }

  std::string_view text_;
  std::string_view noun_;
  std::size_t max_bytes_;
  std::size_t at_ = 0;
  int line_ = 1;
};

Json parse_json(const std::string& text) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    // The library's position is within this object, not within the file.
    const std::string_view what = error.what();
    const std::size_t dash = what.find(" - ");
    throw InputError("invalid JSON: " +
                     first_line(what.substr(dash == std::string_view::npos ? what.find(']') + 1 : dash + 2)));
  }
}

}  // namespace

void for_each_json_object(std::string_view text, const std::string& file, std::string_view noun,
                          const JsonVisitor& visit, std::size_t max_bytes) {
  Splitter splitter(text, noun, max_bytes);
  FileLine where{file, 1};
  try {
    const bool array = splitter.take('[');
    bool closed = array && splitter.take(']');
    while (!closed && splitter.more()) {
      where.line = splitter.line();
      visit(parse_json(splitter.object()), where);
      if (!array) continue;
      closed = splitter.take(']');
      if (!closed && !splitter.take(','))
        throw InputError(fmt::format("expected ',' or ']' after this {}", noun));
    }
    if (array && !closed) throw InputError(fmt::format("the list of {}s is never closed", noun));
    if (splitter.more()) {
      where.line = splitter.line();
      throw InputError(fmt::format("unexpected text after the list of {}s", noun));
    }
  } catch (const InputError& error) {
    throw InputError(where, error.what());
  }
}

}  // namespace opvet
