// A call and its dtype variants, executed once for all the checks that want them.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "checker/run/forms.h"
#include "checker/variants/combination.h"
#include "checker/variants/dtypes.h"

namespace opvet {

/// One combination of dtypes, and what the real kernel did with it.
struct Case {
  Case(const Trial& executed, Change how);

  /// Its row of the dtype table, with what the real kernel did filled in.
  DtypeRow row() const;
  /// A line for a finding's combinations: `self=int32: ` and then `what`.
  std::string line(std::string_view what) const;

  const Trial* trial;
  Change change;
  Combination combination;
  std::vector<std::string> inputs;  ///< The combination, spelt out.
  bool accepted;
  ResultForms real;  ///< Empty unless accepted.
};

/// The same values without and with autocast.
struct AutocastPair {
  const Case* plain;
  const Case* cast;

  /// Both are accepted, and give different dtypes.
  bool changes_dtypes() const {
    return plain->accepted && cast->accepted && dtype_words(plain->real) != dtype_words(cast->real);
  }
};

class Sweep {
 public:
  explicit Sweep(const Trial& trial);

  const Case& written() const { return all_.front(); }

  /// The call as written, then its variants, simplest first. A call that is rejected or under autocast has
  /// none.
  const std::vector<const Case*>& cases();

  /// The call under each autocast dtype, or under its own if it has one, then such variants as autocast
  /// treats differently.
  const std::vector<AutocastPair>& autocast_pairs();

  /// Executes other values once, outside both lists. Null if they cannot be built, cannot run here, or are
  /// known to be fatal.
  const Case* extra(Change change, std::vector<Value> values, const Context& context);

  /// What `cases()` gave; empty if nobody has asked.
  const std::vector<const Case*>& cases_so_far() const { return cases_; }

 private:
  /// As `extra`, but a combination that was tried before is not tried again.
  const Case* once(Change change, std::vector<Value> values, const Context& context);
  void add_autocast_pair(Change change, std::vector<Value> values, Dtype lower);

  const Trial& trial_;
  std::vector<Variant> variants_;
  std::deque<Case> all_;
  std::vector<const Case*> distinct_;
  std::vector<const Case*> cases_;
  std::optional<std::vector<AutocastPair>> autocast_pairs_;
};

/// The trial's sweep, made on first use.
Sweep& sweep_of(const Trial& trial);

}  // namespace opvet
