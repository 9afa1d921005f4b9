#include "model/toml_text.h"

#include <gtest/gtest.h>

namespace opvet::test {
namespace {

template <class T>
std::optional<T> number(const std::string& text) {
  const toml::table table = parse_toml("x = " + text, "a.toml");
  return number_in<T>(*table.get("x"));
}

TEST(TomlText, GivesOnlyTheNumbersThatATypeHolds) {
  EXPECT_EQ(number<std::int64_t>("9223372036854775807"), 9223372036854775807);
  EXPECT_EQ(number<int>("4e3"), 4000);
  EXPECT_EQ(number<double>("1e72"), 1e72);
  for (const char* text : {"1e72", "-1e72", "9223372036854775808.0", "inf", "nan", "1.5"}) {
    EXPECT_EQ(number<std::int64_t>(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace opvet::test
