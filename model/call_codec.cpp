#include "model/call_codec.h"

#include "model/binary_codec.h"
#include "model/random.h"

namespace opvet {

void encode(const Call& call, std::string& bytes) { ByteWriter{bytes}.put(call); }
void encode(const Value& value, std::string& bytes) { ByteWriter{bytes}.put(value); }
Call decode_call(std::string_view& bytes) { return ByteReader{bytes}.next<Call>(); }
std::uint64_t hash_of(const Call& call) { return stable_hash(to_bytes(call)); }

}  // namespace opvet
