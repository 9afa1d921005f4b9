// How an operator can be worse off than its baseline says, apart from new findings; and when an entry is
// stale.
#pragma once

#include <string>
#include <vector>

#include "model/run.h"
#include "reports/baseline.h"

namespace opvet {

struct Regression {
  enum class Kind : std::uint8_t {
    Lapsed,    ///< A check that concluded on a kept call no longer does.
    Refused,   ///< A call or a dtype that was accepted no longer is.
    Spread,    ///< An accepted fault now shows on a kept call that was free of it.
    Vanished,  ///< The operator is gone from a run that covers it.
  };

  Kind kind = Kind::Lapsed;
  std::string op;
  std::string message;  ///< A sentence that starts with the operator's name.
};

std::string_view name_of(Regression::Kind kind);

/// It needs the findings' `baselined` to be set.
std::vector<Regression> regressions_of(const BaselineOperator& known, const OperatorResult& result,
                                       const Environment& environment);

/// The baseline's operators that the run would have had, did they still exist.
std::vector<std::string> vanished_operators(const Baseline& baseline, const Run& run);

/// What `BaselineOperator::loaded` holds after this run.
std::vector<std::string> loaded_in(const Environment& environment);

/// Whether this run checked the kept calls as they were checked before, or more fully.
bool is_comparable(const BaselineOperator& known, const Environment& environment);

/// Adds a note to the run if it could not compare some operator's kept calls.
void note_uncompared_calls(const Baseline& baseline, Run& run);

/// The entry's rule and its check are both among the run's.
bool is_selected(const BaselineEntry& entry, const Environment& environment);

/// Whether this run would have shown the entry's fault, were it still there.
bool looked_for(const BaselineEntry& entry, const OperatorResult& result, const Environment& environment);
bool is_stale(const BaselineEntry& entry, const OperatorResult& result, const Environment& environment);

/// Nothing was compared and no error found, although the selected rules have something to say of it.
bool is_left_unchecked(const OperatorResult& result, const Environment& environment);

}  // namespace opvet
