#include "op_registry/generator/generator.h"

#include "model/error.h"

namespace opvet {

std::string source_of_calls(const OperatorInfo& /*info*/, const SpecSet& /*specs*/) { return "none"; }

std::unique_ptr<Generator> make_generator(const OperatorInfo& /*info*/, const SpecSet& /*specs*/, Executor& /*executor*/, std::uint64_t /*seed*/) {
  throw InputError("this build cannot generate calls");
}

}  // namespace opvet
