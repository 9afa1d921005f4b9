// Calls in the JSON form that docs/formats.md describes.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "model/call.h"

namespace opvet {

using Json = nlohmann::ordered_json;

Json to_json(const Value& value);
Json to_json(const Call& call);
Json to_json(Invented invented);

/// These throw InputError, without a position, on anything malformed or beyond the limits.
Value value_from_json(const Json& json);
Call call_from_json(const Json& json);
Invented invented_from_json(const Json& json);

/// A call, or its `invented`, without what only a later release knows.
Json without_unknown_keys(Json call);
Json without_unknown_changes(Json invented);

/// JSON text in which invalid UTF-8 is replaced. Without `indent` it is one line.
std::string dump(const Json& json, int indent = -1);

/// One line of a calls file, without the newline.
std::string to_line(const Call& call);

/// A short hash of the call's operator, arguments and context. Baselines store it, so it never changes.
std::string fingerprint_of(const Call& call);

}  // namespace opvet
