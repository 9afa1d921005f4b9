#include "model/calls_file.h"

#include "model/json_objects.h"
#include "model/text.h"

namespace opvet {

std::vector<FiledCall> parse_calls(std::string_view text, const std::string& file) {
  std::vector<FiledCall> calls;
  for_each_json_object(text, file, "call", [&](const Json& json, const FileLine& where) {
    calls.push_back({call_from_json(json), where});
  });
  return calls;
}

std::vector<FiledCall> read_calls_file(const std::string& path) {
  return parse_calls(read_text_file(path), path);
}

}  // namespace opvet
