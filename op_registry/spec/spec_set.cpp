#include "op_registry/spec/spec_set.h"

#include "model/error.h"

namespace opvet {

SpecSet SpecSet::load(const std::vector<std::string>& paths) {
  if (!paths.empty()) throw InputError("this build cannot read specs");
  return {};
}

Claims SpecSet::claims_for(const OperatorInfo& /*info*/) const { return {}; }

}  // namespace opvet
