#include "fuzz/corpus.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "model/call_json.h"
#include "model/calls_file.h"
#include "model/error.h"

namespace opvet {

namespace fs = std::filesystem;

Corpus::Corpus(const std::string& folder, const std::string& op) {
  if (folder.empty()) return;
  std::string name = op;
  if (const std::size_t colons = name.find("::"); colons != std::string::npos) name.replace(colons, 2, ".");
  std::ranges::replace(name, ':', '-');
  path_ = fs::path(folder) / (name + ".jsonl");
  std::error_code error;
  if (fs::file_size(path_, error) == 0 || error) return;
  for (FiledCall& filed : read_calls_file(path_)) {
    if (filed.call.op == op) calls_.push_back(std::move(filed.call));
  }
}

void Corpus::save(const Call& call) {
  const std::string line = to_line(call);
  // Lines are compared, as a call that holds a NaN equals nothing.
  if (path_.empty() || std::ranges::any_of(calls_, [&](const Call& saved) { return to_line(saved) == line; }))
    return;
  std::error_code error;
  fs::create_directories(fs::path(path_).parent_path(), error);
  const std::uintmax_t size = fs::exists(path_, error) ? fs::file_size(path_, error) : 0;
  std::ofstream file(path_, std::ios::app | std::ios::binary);
  file << line << '\n';
  file.close();
  if (!file) {
    const std::string cause = std::generic_category().message(errno);
    fs::resize_file(path_, size, error);  // Half a line would make the whole file unreadable.
    throw InputError(fmt::format("cannot write {}: {}", path_, cause));
  }
  calls_.push_back(call);
}

}  // namespace opvet
