// What a spec, or a caller in C++, says about an operator that its schema cannot. Checks read this and never
// the spec itself.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/call.h"
#include "model/rules.h"

namespace opvet {

/// How an output's dtype follows from the arguments.
struct DtypeRule {
  enum class Kind : std::uint8_t {
    SameAs,          ///< The one argument's.
    Promote,         ///< PyTorch's promotion over the arguments.
    PromoteToFloat,  ///< Promoted, then bool and integers become the default float.
    PromoteToInt64,  ///< Promoted, then bool and integers become int64, as in sums.
    ToReal,          ///< Promoted, then complex becomes its real type.
    ToComplex,       ///< Promoted to float, then real becomes its complex type.
    Fixed,           ///< `fixed`: bool for comparisons, int64 for indices.
  };

  Kind kind = Kind::Promote;
  std::vector<std::string> arguments;  ///< Empty: every tensor and Scalar input.
  Dtype fixed = Dtype::Bool;
  std::string overridden_by;  ///< A dtype argument that wins when it is given.

  bool operator==(const DtypeRule&) const = default;
};

/// How far an output's values are defined.
enum class Defined : std::uint8_t { Fully, UpToSign, UpToOrder, Opaque };

struct OutputClaims {
  std::optional<DtypeRule> dtype;
  /// The shape for these bound arguments; nothing if the declaration doesn't cover them. A negative size
  /// stands for one that depends on the data.
  std::function<std::optional<Shape>(const std::vector<Value>&)> shape;
  Defined defined = Defined::Fully;
};

/// The set that an argument's values must stay in, over its last two dimensions.
enum class Structure : std::uint8_t { General, Symmetric, PositiveDefinite, Lower, Upper };

struct ArgumentClaims {
  bool differentiable = true;
  bool keeps_dtype = false;  ///< An index or a mask: its values mean nothing in another kind of dtype.
  Structure structure = Structure::General;
  bool contiguous = false;    ///< The spec lays it out in no other way.
  std::vector<Dtype> dtypes;  ///< Those that the spec can give it. Empty: any.
  std::string dtype_source;   ///< The spec ties the dtypes of arguments that have the same.
  bool bounded = false;       ///< The spec confines its values, so those near a call's may be invalid.

  bool allows(Dtype dtype) const { return dtypes.empty() || std::ranges::count(dtypes, dtype) != 0; }
};

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct Waiver {
  RuleSet rules;
  std::string concerns;  ///< Empty: any finding of these rules.
  std::string reason;
};

struct Claims {
  std::vector<OutputClaims> outputs;  ///< By return value; may be shorter than the schema's.
  std::map<std::string, ArgumentClaims> arguments;
  std::optional<Tolerance> tolerance;
  bool random = false;  ///< Besides the `nondeterministic_seeded` tag.
  std::vector<Waiver> waivers;
  FileLine where;
  bool brief = false;     ///< Fewer guesses and variants, where thousands of operators share the time.
  std::string reference;  ///< `module:function` or `namespace::operator`; empty if there is none.
  FileLine reference_where;
  std::vector<std::string> written;  ///< The arguments that a Python subject writes.

  ArgumentClaims argument(const std::string& name) const {
    const auto found = arguments.find(name);
    return found == arguments.end() ? ArgumentClaims{} : found->second;
  }
};

}  // namespace opvet
