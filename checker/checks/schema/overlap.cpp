// schema/overlap: a written argument in the memory of another, against the same values in separate memory.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "checker/checks/all.h"
#include "checker/compare/agree.h"
#include "checker/judge/findings.h"
#include "checker/variants/layouts.h"
#include "checker/variants/others.h"

namespace opvet {
namespace {

constexpr std::size_t kMostPairs = 4;

/// The slots whose memory has this slot's name.
Indices sharing_with(const Trial& trial, std::size_t slot) {
  Indices slots = all_slots(trial);
  const std::string& storage = trial.tensor(slot).storage;
  std::erase_if(slots,
                [&](std::size_t other) { return storage.empty() || trial.tensor(other).storage != storage; });
  return slots;
}

void compare_with_copies(const Trial& shared, std::size_t written, Findings& findings) {
  if (!shared.accepted()) return findings.compared();
  std::vector<Value> values = shared.values();
  for (const Slot& slot : shared.slots()) tensor_at(values, slot).storage.clear();
  const Variant copies = vary(shared, std::move(values));
  if (!copies || !copies->accepted())
    return findings.skipped("it rejects the same values in separate memory");
  const Agreement agreement = agree(shared.expected(), results_of(*copies), Noise::Relaid);
  if (!agreement.holds() && !agreement.differs()) return findings.undecided(agreement.doubt);
  findings.compared();
  if (agreement.holds()) return;
  std::vector<std::string> names;
  for (const std::size_t slot : sharing_with(shared, written)) names.push_back(shared.slots()[slot].name);
  findings.fault(shared,
                 {Rule::SchemaOverlap, shared.argument_name(written),
                  fmt::format("accepts {} in the same memory, and gives another result than on copies: {}",
                              fmt::join(names, " and "), agreement.mismatches.front().text)});
}

/// As in `f(x, out=x)`. Nobody would alias one of several written arguments, such as an optimiser's.
void try_in_place(const Trial& trial, std::size_t written, Findings& findings) {
  const TensorValue& target = trial.tensor(written);
  for (std::size_t pairs = 0; const std::size_t read : all_slots(trial)) {
    TensorValue both = made_contiguous(trial.tensor(read));
    if (read == written || both.dtype != target.dtype || both.shape != target.shape ||
        !is_inexact(both.dtype))
      continue;
    if (++pairs > kMostPairs) return;
    both.storage = "shared";
    both.requires_grad = false;
    std::vector<Value> values = trial.values();
    tensor_at(values, trial.slots()[written]) = tensor_at(values, trial.slots()[read]) = both;
    if (const Variant shared = vary(trial, std::move(values), Invented::Overlap))
      compare_with_copies(*shared, written, findings);
  }
}

}  // namespace

void check_overlap(const Trial& trial, Findings& findings) {
  Indices written = all_slots(trial);
  std::erase_if(
      written, [&](std::size_t slot) { return !trial.slots()[slot].written || trial.slots()[slot].is_held; });
  findings.not_applicable(written.empty() ? "it declares no write"
                                          : "no argument could be in a written one's place");
  const auto shared =
      std::ranges::find_if(written, [&](std::size_t slot) { return sharing_with(trial, slot).size() > 1; });
  if (shared != written.end()) return compare_with_copies(trial, *shared, findings);
  if (written.size() != 1 || !trial.settings().variants || !has_separate_tensors(trial)) return;
  if (const Variant zeroed = vary_zeroed(trial, trial.values()))
    try_in_place(*zeroed, written.front(), findings);
}

}  // namespace opvet
