#include "base/printable.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <nlohmann/json.hpp>

namespace floorline::test {
namespace {

TEST(Printable, SpellsOutEveryKindOfControl) {
  EXPECT_EQ(printable("\033\r\n\t\x7f"), R"(\x1b\x0d\x0a\x09\u007f)");
  EXPECT_EQ(printable_lines("\r\n\t"), "\\x0d\n\t");
  // NOLINTNEXTLINE(misc-misleading-bidirectional): they are spelled out.
  EXPECT_EQ(printable("\xc2\x9b \u2028 \u202e \u2066"), "\\u009b \\u2028 \\u202e \\u2066");
}

TEST(Printable, SpellsOutBytesThatAreNotUtf8) {
  EXPECT_EQ(printable("\x9b \xc0\x9b \xe0\x82\x9b \xed\xa0\x80 \xe2\x80"),
            R"(\x9b \xc0\x9b \xe0\x82\x9b \xed\xa0\x80 \xe2\x80)");
}

TEST(Printable, LeavesEveryScriptAlone) {
  for (const char* text : {"é µs ░ \u00a0", "北京", "שלום", "\U0001F469\u200d\U0001F4BB"})
    EXPECT_EQ(printable(text), text);
}

TEST(Printable, KeepsTheMeaningOfJson) {
  // NOLINTNEXTLINE(misc-misleading-bidirectional): it is spelled out.
  const nlohmann::json value = {"\033\\\x7f\\\xc2\x85\u202e"};
  EXPECT_EQ(nlohmann::json::parse(printable_lines(value.dump(1))), value);
}

RC_GTEST_PROP(Printable, ChangesNothingASecondTime, (const std::string& text)) {
  RC_ASSERT(printable(printable(text)) == printable(text));
}

}  // namespace
}  // namespace floorline::test
