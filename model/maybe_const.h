#pragma once

#include <type_traits>

namespace opvet {

/// Lets one function list a struct's fields for a writer, which gets it const, and for a reader.
template <class T, class Plain>
concept MaybeConst = std::is_same_v<std::remove_const_t<T>, Plain>;

}  // namespace opvet
