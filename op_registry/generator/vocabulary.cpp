#include "op_registry/generator/vocabulary.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

struct Topic {
  std::string_view arguments;
  std::string_view words;
};

constexpr std::array kVocabulary = {
    Topic{"reduce reduction aggr aggregation op pool pooling",
          "sum mean max min none prod amax amin add mul avg"},
    Topic{"padding pad border boundary", "constant reflect replicate circular zeros same valid"},
    Topic{"interpolation method", "linear nearest bilinear bicubic lower higher midpoint"},
    Topic{"activation act approximate", "none tanh relu gelu silu sigmoid"},
    Topic{"rounding", "floor trunc ceil round"},
    Topic{"norm normalization", "ortho forward backward l1 l2"},
    Topic{"ord p", "fro nuc"},
    Topic{"side", "left right"},
    Topic{"uplo", "L U"},
    Topic{"indexing", "ij xy"},
    Topic{"equation", "ij,jk->ik ij,ij->i ...i,...i ij->ji"},
    Topic{"", "auto default reduced complete"},
};

constexpr std::string_view kProse =
    "a an and argument are as be but by can either expected for found got has have instead invalid is it "
    "must "
    "not of one only option or should support supported supports that the this to unknown unsupported value "
    "was "
    "with";

void add(std::vector<std::string>& words, std::string_view word) {
  if (std::ranges::find(words, word) == words.end()) words.emplace_back(word);
}

/// Calls `visit` on each piece of `text` between any of the `separators`.
template <class F>
void for_each_piece(std::string_view text, std::string_view separators, F visit) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) visit(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

bool is_plain_word(std::string_view word) {
  return !word.empty() && word.size() <= 24 && std::isalpha(static_cast<unsigned char>(word.front())) != 0 &&
         std::ranges::all_of(word,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
}

}  // namespace

std::vector<std::string> vocabulary_for(std::string_view argument) {
  const std::vector<std::string> name = words_of(argument);
  std::vector<std::string> words;
  for (const bool suited : {true, false}) {
    for (const Topic& topic : kVocabulary) {
      if (any_among(name, topic.arguments) != suited) continue;
      for_each_piece(topic.words, " ", [&](std::string_view word) { add(words, word); });
    }
  }
  return words;
}

std::vector<std::string> stated_choices(std::string_view error) {
  std::vector<std::string> words;
  for (const bool quoted : {true, false}) {
    for_each_piece(error, " \n,;|()[]{}=", [&](std::string_view word) {
      while (word.ends_with('.') || word.ends_with(':')) word.remove_suffix(1);
      const bool has_quotes = word.size() > 2 && among(word.substr(0, 1), "' \" `");
      if (has_quotes) word = word.substr(1, word.size() - 2);
      if (has_quotes != quoted || !is_plain_word(word) || among(word, kUnknownWord)) return;
      if (word != "localhost" && (quoted || !among(word, kProse))) add(words, word);
    });
  }
  return words;
}

}  // namespace opvet
