#include "op_registry/generator/safety.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <vector>

#include "op_registry/generator/roles.h"

namespace opvet {
namespace {

/// The words, and each two neighbours joined, so that `all_reduce` and `allreduce` read alike.
std::vector<std::string> words_and_pairs(std::string_view text) {
  std::vector<std::string> words = words_of(text);
  for (std::size_t i = 1, count = words.size(); i < count; ++i) words.push_back(words[i - 1] + words[i]);
  return words;
}

bool takes(const OperatorInfo& info, TypeKind kind, std::string_view names) {
  return std::ranges::any_of(info.arguments, [&](const Parameter& argument) {
    return argument.type.kind == kind && (names.empty() || any_among(words_and_pairs(argument.name), names));
  });
}

bool is_collective(const OperatorInfo& info, const std::vector<std::string>& words) {
  return info.schema.find("c10d") != std::string::npos ||
         any_among(words_of(info.name_space()), "dist distributed") ||
         any_among(
             words,
             "allreduce allgather reducescatter alltoall barrier send recv isend irecv nccl gloo mpi rpc "
             "nvshmem symmmem dtensor collective collectives") ||
         takes(info, TypeKind::String, "groupname processgroup");
}

bool uses_files(const OperatorInfo& info, const std::vector<std::string>& words) {
  return any_among(words, "file files socket http download upload mmap shm") ||
         takes(info, TypeKind::String,
               "path paths file files filename filepath fname dir directory folder url uri host hostname "
               "address "
               "addr endpoint command cmd") ||
         takes(info, TypeKind::Int, "fd port") ||
         (takes(info, TypeKind::String, "") &&
          any_among(words, "save load read write open dump export import connect fetch exec system delete"));
}

bool may_run_on_cpu(const OperatorInfo& info) {
  return info.runs_on_cpu() || std::ranges::any_of(info.kernels, [](const std::string& key) {
           return (key.ends_with("CPU") && !key.starts_with("Autocast") && !key.starts_with("Nested")) ||
                  (key == "Autograd");
         });
}

}  // namespace

std::optional<std::string> reason_not_to_guess(const OperatorInfo& info, bool has_device) {
  const std::vector<std::string> words = words_and_pairs(info.base_name());
  if (is_collective(info, words))
    return "its name or schema suggests that it communicates with other processes, so no call is guessed";
  if (uses_files(info, words)) return "it may use files or the network, so no call is guessed";
  if (takes(info, TypeKind::Int, "ptr ptrs pointer handle addr address")) {
    return "it takes an address as an integer, so no call is guessed";
  }
  for (const Parameter& argument : info.arguments) {
    const bool opaque = argument.type.kind == TypeKind::Other || argument.type.kind == TypeKind::Generator;
    if (opaque && !argument.type.optional && !argument.default_value) {
      return fmt::format("a call cannot hold its argument '{}', of type {}", argument.name,
                         argument.type.text);
    }
  }
  if (may_run_on_cpu(info) || (has_device && info.needs_device())) return std::nullopt;
  if (info.kernels.empty()) return "it has no kernel";
  return "it " + why_no_cpu_kernel(info);
}

bool reaches_outside(std::string_view error) {
  constexpr std::array<std::string_view, 10> kSigns = {
      "no such file", "open file",     "opening file",       "file not found", "permission denied",
      "resolve host", "process group", "connection refused", "getaddrinfo",    "to connect"};
  const std::string text = fmt::format("{}", fmt::join(words_of(error), " "));
  return std::ranges::any_of(kSigns,
                             [&](std::string_view sign) { return text.find(sign) != std::string::npos; });
}

}  // namespace opvet
