// A libFuzzer target for the reader that OPVET_PARSER names. Any text must be read or refused with the
// reader's own error, and whatever is read must be written so that it reads back.
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/config.h"
#include "model/calls_file.h"
#include "model/error.h"
#include "model/json_objects.h"
#include "model/run_json.h"
#include "op_registry/spec/evaluator.h"
#include "reports/baseline.h"

namespace opvet {
namespace {

/// Aborts if `text` is refused or reads as something else.
template <class F>
void expect_round_trip(const std::string& text, const F& rewrite) noexcept {
  if (rewrite(text) != text) std::abort();
}

void read_calls(std::string_view text) {
  for (const FiledCall& filed : parse_calls(text, "f")) {
    expect_round_trip(to_line(filed.call),
                      [](const std::string& line) { return to_line(parse_calls(line, "f").at(0).call); });
  }
}

void read_baseline_text(std::string_view text) {
  expect_round_trip(to_text(parse_baseline(text, "f")),
                    [](const std::string& lines) { return to_text(parse_baseline(lines, "f")); });
}

void read_report(std::string_view text) {
  for_each_json_object(text, "f", "report",
                       [](const Json& json, const FileLine& /*where*/) { to_json(run_from_json(json)); });
}

void evaluate(const OperatorSpec& spec, const Definition& definition) {
  const OperatorInfo info{"a::b"};
  SeededChooser chooser(0);
  Dice dice(chooser, Reach::Small);
  try {
    Evaluator(spec, info, &dice).evaluate(definition);
  } catch (const DeadEnd&) {  // NOLINT(bugprone-empty-catch): an unlucky draw is no mistake.
  }
}

void read_spec(std::string_view text) {
  for (const OperatorSpec& spec : parse_spec(text, "f").entries) {
    for (const auto& [name, definition] : spec.args) evaluate(spec, definition);
  }
}

void read_config(std::string_view text) { parse_config(text, "f"); }

void read_expression(std::string_view text) { evaluate({}, {parse_expression(text)}); }

}  // namespace
}  // namespace opvet

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto read =
      std::map<std::string_view, void (*)(std::string_view)>{
          {"calls", opvet::read_calls},   {"baseline", opvet::read_baseline_text},
          {"report", opvet::read_report}, {"config", opvet::read_config},
          {"spec", opvet::read_spec},     {"expression", opvet::read_expression}}
          .at(std::getenv("OPVET_PARSER"));
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const opvet::InputError&) {
    return 0;
  } catch (const opvet::ExpressionError&) {
    return 0;
  }
  return 0;
}
