// Checking whole operators on generated calls, in worker processes.
#pragma once

#include "check.h"

namespace opvet {

struct Operator {
  std::string name;        ///< `mylib::smooth.out`
  std::string identifier;  ///< `mylib_smooth_out`, unique among those of one pattern.
  std::function<Report()> check;

  friend std::ostream& operator<<(std::ostream& stream, const Operator& op) { return stream << op.name; }
};

/// The operators that an fnmatch glob over `namespace::name.overload` names. If there is none, or the options
/// are wrong, the result is one Operator whose `check` throws the reason.
///
/// It forks the process that later starts the workers, so call it before this one runs a backward pass or
/// starts a thread. GoogleTest evaluates a suite's parameters in InitGoogleTest, which is early enough.
std::vector<Operator> operators(const std::string& pattern, const CheckOptions& options = {});

}  // namespace opvet
