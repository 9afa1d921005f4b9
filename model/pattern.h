#pragma once

#include <string_view>

namespace opvet {

/// Whether an fnmatch glob over `namespace::name.overload` names the operator. `aten::add` is all its
/// overloads, and `aten::add.default` the unnamed one alone. `mylib.*:*` covers `mylib` and its submodules.
bool matches(std::string_view pattern, std::string_view op);

}  // namespace opvet
