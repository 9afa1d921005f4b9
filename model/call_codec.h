// A compact form of a call for passing between the processes of one run. It is never stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/call.h"

namespace opvet {

void encode(const Call& call, std::string& bytes);
void encode(const Value& value, std::string& bytes);

/// It consumes what it reads from the front of `bytes`.
Call decode_call(std::string_view& bytes);

/// Equal for equal calls.
std::uint64_t hash_of(const Call& call);

}  // namespace opvet
