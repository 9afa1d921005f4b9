#pragma once

#include <memory>
#include <string>
#include <vector>

#include "op_registry/claims.h"
#include "op_registry/operator_info.h"

namespace opvet {

struct OperatorSpec;
struct SpecFile;

/// The built-in specs and the user's. A user's spec of an operator takes precedence. Copies are cheap.
class SpecSet {
 public:
  /// No specs at all, not even the built-in ones.
  SpecSet() = default;
  /// Just these files, unchecked; the later take precedence.
  explicit SpecSet(std::vector<SpecFile> files);

  /// Reads `paths` and checks them against the registered operators. Throws InputError as `file:line: cause`.
  static SpecSet load(const std::vector<std::string>& paths);
  static const SpecSet& built_in();
  /// As `load`, for the text of one file.
  static SpecSet from_text(std::string_view text, const std::string& file);

  Claims claims_for(const OperatorInfo& info) const;

  /// The entry that describes the operator's arguments, or null.
  std::shared_ptr<const OperatorSpec> calls_for(const OperatorInfo& info) const;

 private:
  struct Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace opvet
