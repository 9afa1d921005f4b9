// Hashes and random numbers that are the same on every platform and in every release: finding ids, shards
// and seeded calls depend on them.
#pragma once

#include <cstdint>
#include <string_view>

namespace opvet {

/// SplitMix64's finaliser over two words.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  std::uint64_t z = a + (0x9e3779b97f4a7c15ULL * (b + 1));
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
  return z ^ (z >> 31);
}

/// FNV-1a, mixed so that the low bits are usable.
constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325ULL;
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3ULL;
  return mix(hash, 0);
}

class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : seed_(seed) {}

  constexpr std::uint64_t next() { return mix(seed_, count_++); }
  /// In [0, bound); `bound` is positive.
  constexpr std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  /// In [0, 1).
  constexpr double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t seed_;
  std::uint64_t count_ = 0;
};

}  // namespace opvet
