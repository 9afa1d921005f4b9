#include "reports/source_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "reports/printable.h"

namespace opvet {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestSource = 16U << 20U;
constexpr std::size_t kLongestLine = 240;

std::vector<std::string> read_lines(const std::string& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error) || fs::file_size(path, error) > kLargestSource) return {};
  std::vector<std::string> lines;
  std::ifstream in(path, std::ios::binary);
  for (std::string line; std::getline(in, line);) lines.push_back(std::move(line));
  return lines;
}

std::string for_display(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  std::string out;
  for (const char c : line) {
    const bool starts_character = (static_cast<unsigned char>(c) & 0xc0U) != 0x80;
    if (out.size() >= kLongestLine && starts_character) return printable(out) + "...";
    out.append(c == '\t' ? 4 : 1, c == '\t' ? ' ' : c);
  }
  return printable(out);
}

}  // namespace

Excerpt SourceFiles::excerpt(const Location& location, int context) {
  const auto [entry, is_new] = lines_.try_emplace(location.file);
  if (is_new) entry->second = read_lines(location.file);
  const int count = static_cast<int>(entry->second.size());
  if (location.line < 1 || location.line > count) return {};
  Excerpt excerpt{.first_line = std::max(1, location.line - context)};
  for (int line = excerpt.first_line; line <= std::min(count, location.line + context); ++line) {
    excerpt.lines.push_back(for_display(entry->second[line - 1]));
  }
  return excerpt;
}

std::optional<std::string> path_within(const std::string& path, const std::string& folder) {
  if (path.empty()) return std::nullopt;
  std::error_code error;
  const fs::path relative = fs::relative(fs::absolute(path, error), fs::absolute(folder, error), error);
  if (error || relative.empty() || *relative.begin() == "..") return std::nullopt;
  return relative.generic_string();
}

std::string short_path(const std::string& path) { return path_within(path, ".").value_or(path); }

std::string repository_root() {
  std::error_code error;
  const fs::path start = fs::current_path(error);
  for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", error)) return folder.string();
  }
  return start.string();
}

std::string describe(const Location& location) {
  if (location.file.empty()) return location.function;
  std::string text = short_path(location.file);
  if (location.line > 0) text += fmt::format(":{}", location.line);
  return location.function.empty() ? text : text + " in " + location.function;
}

}  // namespace opvet
