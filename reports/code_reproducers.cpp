#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/text.h"
#include "reports/call_code.h"
#include "reports/printable.h"
#include "reports/reproducer.h"
#include "reports/script_call.h"

namespace opvet {
namespace {

using Lines = std::vector<std::string>;

struct Parts {
  Language language;
  const Finding& finding;
  const Environment& environment;
  std::uint64_t seed = finding.call.context.seed.value_or(environment.seed);
  CallCode code = code_of(finding.call, language, seed);

  std::string literal(const Value& value) const { return literal_of(value, language); }

  /// The full stop keeps a final backslash from joining the next line to a C++ comment.
  std::string comment() const {
    return fmt::format("{}: {}.", name_of(finding.rule), printable(finding.message));
  }

  /// A test must not pass by comparing nothing, but rejecting the call is a fair cure for a crash.
  bool must_compare() const { return rules_to_select(finding) == name_of(finding.rule); }

  std::string test_name() const {
    std::string name;
    for (const char c : fmt::format("{} {}", finding.op, name_of(finding.rule))) {
      const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
      if (plain || !name.ends_with('_')) name += plain ? c : '_';
    }
    return name;
  }

  /// The doors' options that differ from their defaults, in the order in which C++ declares them.
  std::vector<std::pair<std::string_view, std::string>> options() const {
    const auto list = [&](Lines items) {
      for (std::string& item : items) item = literal(item);
      const std::string joined = fmt::to_string(fmt::join(items, ", "));
      return language == Language::Cpp ? "{" + joined + "}" : "[" + joined + "]";
    };
    std::vector<std::pair<std::string_view, std::string>> pairs = {
        {"select", list({std::string(rules_to_select(finding))})}};
    if (!environment.specs.empty()) pairs.emplace_back("specs", list(environment.specs));
    if (seed != 0) pairs.emplace_back("seed", std::to_string(seed) + (language == Language::Cpp ? "U" : ""));
    if (!environment.variants) pairs.emplace_back("variants", literal(false));
    if (environment.device != Environment{}.device) pairs.emplace_back("device", literal(environment.device));
    return pairs;
  }
};

void add_indented(Lines& lines, std::string_view indent, const Lines& more) {
  for (const std::string& line : more) lines.push_back(std::string(indent) + line);
}

/// The C++ door takes arguments in the schema's order.
Lines place_keywords(const Parts& parts) {
  Lines named;
  for (const auto& [name, value] : parts.code.kwargs) named.push_back(fmt::format("{{{}, {}}}", name, value));
  const std::string& op = parts.finding.op;
  const std::size_t dot = std::min(op.find('.'), op.size());
  return {
      fmt::format("const std::map<std::string, c10::IValue> kwargs = {{{}}};", fmt::join(named, ", ")),
      fmt::format("const auto op = c10::Dispatcher::singleton().findSchemaOrThrow({}, {});",
                  parts.literal(op.substr(0, dot)), parts.literal(op.substr(std::min(dot + 1, op.size())))),
      "for (const c10::Argument& rest : c10::ArrayRef(op.schema().arguments()).slice(args.size())) {",
      "  args.push_back(kwargs.count(rest.name()) ? kwargs.at(rest.name()) : *rest.default_value());", "}"};
}

}  // namespace

Lines cpp_reproducer(const Finding& finding, const Environment& environment) {
  if (is_python_name(finding.op) || environment.triton_interpreter)
    return {"// It needs Python, so there is no test in C++."};
  const Parts parts{Language::Cpp, finding, environment};
  const Context& context = finding.call.context;
  Lines lines = {"#include <ATen/ATen.h>"};
  Lines body;
  Lines afterwards;
  for (const std::string& library : environment.libraries) {
    const std::string path = library.find('/') == std::string::npos ? "./" + library : library;
    body.push_back(fmt::format("ASSERT_TRUE(dlopen({}, RTLD_NOW)) << dlerror();", parts.literal(path)));
  }
  add_indented(body, "", parts.code.statements);
  body.emplace_back(parts.code.args.empty() ? "std::vector<c10::IValue> args;"
                                            : fmt::format("std::vector<c10::IValue> args = {{{}}};",
                                                          fmt::join(parts.code.args, ", ")));
  if (context.autocast) {
    lines.emplace_back("#include <ATen/autocast_mode.h>");
    body.push_back(
        fmt::format("at::autocast::set_autocast_dtype(at::kCPU, {});", parts.literal(*context.autocast)));
    body.emplace_back("at::autocast::set_autocast_enabled(at::kCPU, true);");
    afterwards.emplace_back("at::autocast::set_autocast_enabled(at::kCPU, false);");
  }
  if (context.default_dtype) {
    body.push_back(fmt::format("c10::set_default_dtype(c10::scalarTypeToTypeMeta({}));",
                               parts.literal(*context.default_dtype)));
    afterwards.emplace_back("c10::set_default_dtype(c10::scalarTypeToTypeMeta(at::kFloat));");
  }
  if (!parts.code.kwargs.empty()) {
    lines.emplace_back("#include <ATen/core/dispatch/Dispatcher.h>");
    add_indented(body, "", place_keywords(parts));
  }
  Lines options;
  for (const auto& [name, value] : parts.options()) options.push_back(fmt::format(".{} = {}", name, value));
  body.push_back(fmt::format("const opvet::Report report = opvet::check_boxed({}, args, {{{}}});",
                             parts.literal(finding.op), fmt::join(options, ", ")));
  add_indented(body, "", afterwards);
  body.emplace_back(parts.must_compare() ? "EXPECT_TRUE(report.passed && report.findings.empty()) << report;"
                                         : "SUCCEED() << report;  // The process survived.");

  if (!environment.libraries.empty()) lines.emplace_back("#include <dlfcn.h>");
  add_indented(lines, "",
               {"#include <opvet/gtest.h>", "", "// " + parts.comment(),
                fmt::format("TEST(Opvet, {}) {{", parts.test_name())});
  add_indented(lines, "  ", body);
  lines.emplace_back("}");
  return lines;
}

Lines python_reproducer(const Finding& finding, const Environment& environment) {
  const Parts parts{Language::Python, finding, environment};
  const Context& context = finding.call.context;
  Lines body = {"# " + parts.comment()};
  add_indented(body, "", loading_lines(finding, environment));
  add_indented(body, "", parts.code.statements);
  Lines named;
  for (const auto& [name, value] : parts.code.kwargs) named.push_back(name + ": " + value);
  body.push_back(
      fmt::format("args, kwargs = [{}], {{{}}}", fmt::join(parts.code.args, ", "), fmt::join(named, ", ")));
  if (context.default_dtype)
    body.push_back(fmt::format("torch.set_default_dtype({})", parts.literal(*context.default_dtype)));
  if (context.autocast)
    body.push_back(fmt::format("with torch.autocast(\"cpu\", {}):", parts.literal(*context.autocast)));
  std::string options;
  for (const auto& [name, value] : parts.options()) options += fmt::format(", {}={}", name, value);
  body.push_back(fmt::format("{}report = opvet.check({}, args, kwargs{}, raise_exception=False)",
                             context.autocast ? "    " : "", parts.literal(finding.op), options));
  if (context.default_dtype) body.emplace_back("torch.set_default_dtype(torch.float32)");
  body.emplace_back(parts.must_compare() ? "assert report.passed and not report.findings, str(report)"
                                         : "print(report)  # The process survived.");

  const std::string name = "test_" + parts.test_name();
  Lines lines = {"import sys", "", "import opvet", "import torch", "", "", "def " + name + "():"};
  if (environment.triton_interpreter)
    lines.insert(
        lines.begin(),
        {"import os", "", R"(os.environ["TRITON_INTERPRET"] = "1"  # Before Triton is imported.)", ""});
  add_indented(lines, "    ", body);
  add_indented(lines, "", {"", "", "if __name__ == \"__main__\":", "    " + name + "()"});
  return lines;
}

}  // namespace opvet
