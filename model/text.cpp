#include "model/text.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <numeric>

#include "model/error.h"
#include "model/limits.h"

namespace opvet {
namespace {

std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text((bytes.size() * 2) + 4, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw InputError(path + ": cannot convert from UTF-16");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  if (in_left != 0) {
    throw InputError({path, static_cast<int>(std::ranges::count(text, '\n')) + 1}, "invalid UTF-16");
  }
  return text;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + ((letter | 0x20) == (b[j] | 0x20) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, row[j + 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string read_text_file(const std::string& path) {
  const auto close = [](std::FILE* opened) { static_cast<void>(std::fclose(opened)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > kMaxFileBytes) {
      throw InputError(fmt::format("{}: the file is over the limit of {} MiB", path, kMaxFileBytes >> 20));
    }
  }
  if (!file || std::ferror(file.get()) != 0) {
    throw InputError(fmt::format("{}: cannot read it: {}", path, std::strerror(errno)));
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) return from_utf16(std::move(text), path);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (std::string_view(text).substr(0, 2).find('\0') != std::string_view::npos) {
    throw InputError({path, 1}, "this is not UTF-8 text; UTF-16 needs a byte-order mark");
  }
  return text;
}

std::string did_you_mean(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongest = 200;
  if (word.size() > kLongest) return {};
  const std::string* nearest = nullptr;
  std::size_t best = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < best && distance < std::max(word.size(), candidate.size())) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? std::string() : fmt::format("; did you mean '{}'?", *nearest);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

bool mentions(std::string_view text, const std::vector<std::string_view>& phrases) {
  const std::string lower = phrases.empty() ? std::string() : lower_case(text);
  return std::ranges::any_of(
      phrases, [&](std::string_view phrase) { return lower.find(phrase) != std::string::npos; });
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

bool has(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::count(names, name) != 0;
}

std::string_view without_torch_prefix(std::string_view text) {
  constexpr std::string_view kPrefix = "torch.";
  text = trim(text);
  return text.starts_with(kPrefix) ? text.substr(kPrefix.size()) : text;
}

std::string first_line(std::string_view text) {
  constexpr std::size_t kLongest = 400;
  text = trim(text);
  text = trim(text.substr(0, text.find('\n')));
  if (text.size() <= kLongest) return std::string(text);
  std::size_t end = kLongest;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80U) --end;
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace opvet
