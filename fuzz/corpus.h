// The calls that once showed a fault. Each operator's are one calls file in the corpus folder.
#pragma once

#include <string>
#include <vector>

#include "model/call.h"

namespace opvet {

class Corpus {
 public:
  /// An empty `folder` keeps nothing. Throws InputError as `file:line: cause`.
  Corpus(const std::string& folder, const std::string& op);

  const std::vector<Call>& calls() const { return calls_; }

  /// Appends the call to the file unless it is there. Throws InputError if it cannot be written.
  void save(const Call& call);

 private:
  std::string path_;
  std::vector<Call> calls_;
};

}  // namespace opvet
