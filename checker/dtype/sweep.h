// A call and its dtype variants, executed once for all the checks that want them: `trial.shared<Sweep>()`.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "checker/dtype/combination.h"
#include "checker/dtype/forms.h"
#include "checker/dtype/variants.h"

namespace opvet {

/// One combination of dtypes, and what the real kernel did with it.
struct Case {
  Case(const Trial& executed, Change how);

  const Trial* trial;
  Change change;
  Combination combination;
  std::vector<std::string> terms;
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

  /// Executes other values once, outside both lists. Null if they cannot be built or are known to be fatal.
  const Case* extra(Change change, std::vector<Value> values, const Context& context);

  /// Gives a row to each of `cases()` that no check of this call has given one.
  void tabulate(OperatorResult& result);

  /// A new row for the case, with what the real kernel did filled in.
  DtypeRow& add_row(OperatorResult& result, const Case& one);

 private:
  /// As `extra`, but a combination that was tried before is not tried again.
  const Case* once(Change change, std::vector<Value> values, const Context& context);
  void add_autocast_pair(Change change, std::vector<Value> values, Dtype lower);

  const Trial& trial_;
  std::vector<std::unique_ptr<Trial>> variants_;
  std::deque<Case> all_;
  std::vector<const Case*> distinct_;
  std::vector<const Case*> cases_;
  std::vector<const Case*> tabulated_;
  std::optional<std::vector<AutocastPair>> autocast_pairs_;
};

/// Reports a fault that the case shows. One cause is one finding: the first case gives it its call, and each
/// adds a line, made of its terms and `brief`, to its combinations. Returns the finding if this case is its
/// first.
Finding* report(OperatorResult& result, const Case& one, Rule rule, const std::string& concerns,
                std::string_view text, std::string_view brief);

/// Makes it a warning that names what in ATen is really at fault.
void mark_inherited(Finding& finding, const std::string& cause);

/// The first floating input, which is where an earlier operator's result usually goes.
const Slot* first_floating_input(const Trial& trial);

}  // namespace opvet
