#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace opvet {

/// One character for each candidate: `1` wrapped, `0` plain.
using Choice = std::string;

/// A tensor that can be wrapped.
struct Candidate {
  enum class Use : std::uint8_t {
    Read,
    /// Writing a wrapped tensor into the caller's own plain `self` or `out` would be the caller's fault, so
    /// these are wrapped whenever one that is read is.
    Written,
    Later,  ///< An incoming gradient: it comes after any write.
    Mode,   ///< Not a tensor, but whether the results of factories are wrapped.
  };

  std::string name;
  Use use = Use::Read;
};

struct Choices {
  std::vector<Choice> list;  ///< Sorted, so the one with nothing wrapped is first.
  bool exhaustive = true;
};

inline constexpr std::size_t kMostChoices = 1024;
inline constexpr std::size_t kFewChoices = 4;

/// Every choice if there are at most `most`. Otherwise a seeded set in which every two tensors occur in all
/// four combinations, as far as their uses allow.
Choices make_choices(const std::vector<Candidate>& candidates, std::uint64_t seed,
                     std::size_t most = kMostChoices);

}  // namespace opvet
