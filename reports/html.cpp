#include "reports/html.h"

#include <nlohmann/json.hpp>

#include "model/embedded_file.h"
#include "reports/html_data.h"
#include "reports/json_report.h"
#include "reports/printable.h"

namespace opvet {

std::span<const EmbeddedFile> html_assets();

namespace {

std::string assets_ending(std::string_view extension) {
  std::string text;
  for (const EmbeddedFile& file : html_assets()) {
    if (file.name.ends_with(extension)) text += file.text;
  }
  return text;
}

void make_printable(Json& json) {
  if (json.is_string()) json = printable(json.get_ref<const std::string&>());
  if (!json.is_structured()) return;
  for (Json& element : json) make_printable(element);
}

/// With no `<` left in it, nothing in the data can end its script element or open a comment.
std::string script_text(Json data) {
  make_printable(data);
  std::string text;
  for (const char c : dump_by_lines(data)) {
    if (c == '<') {
      text += "\\u003c";
    } else {
      text += c;
    }
  }
  return text;
}

}  // namespace

std::string render_html(const Run& run, const Verdict& verdict) {
  std::string page = assets_ending(".html");
  const auto put = [&](std::string_view mark, const std::string& text) {
    page.replace(page.find(mark), mark.size(), text);
  };
  put("@STYLE@", assets_ending(".css"));
  put("@SCRIPT@", assets_ending(".js"));
  // Last, since the data may itself spell a mark.
  put("@DATA@", script_text(html_data(run, verdict)));
  return page;
}

}  // namespace opvet
