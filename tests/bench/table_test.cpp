#include "bench/report/table.h"

#include <gmock/gmock.h>

#include "base/printable.h"

namespace floorline {
namespace {

TEST(Table, KeepsEachRowToItsLine) {
  Table table({{"name", Table::Align::kLeft}, {"n"}});
  table.add_row({"a\n\033", "1"});
  EXPECT_EQ(table.to_text(), "name       n\na\\x0a\\x1b  1\n");
  EXPECT_THAT(table.to_markdown(), testing::EndsWith("| a\\\\x0a\\\\x1b | 1 |\n"));
  EXPECT_EQ(table.to_csv(), "name,n\n\"a\n\033\",1\n");
}

TEST(Table, TakesItsColumnsFromTheFirstRowOfCells) {
  Table table;
  EXPECT_EQ(table.to_text({.width = 20}), "\n");
  for (const char* name : {"a", "bb"})
    table.add({{{"name", Table::Align::kLeft}, name}, {{"unfilled"}, ""}, {{"n"}, "1"}});
  EXPECT_EQ(table.to_text(), "name  n\na     1\nbb    1\n");
  EXPECT_EQ(table.to_csv(), "name,unfilled,n\na,,1\nbb,,1\n");
}

TEST(Table, CutsACellBetweenCharacters) {
  Table table = Table::with_headings({"name"});
  table.add_row({"北京北京北京北京北京北京北京北京"});
  for (size_t width = 16; width < 22; ++width) {
    const std::string text = table.to_text({.width = width});
    EXPECT_THAT(text, testing::HasSubstr("…"));
    EXPECT_EQ(printable_lines(text), text);
  }
}

}  // namespace
}  // namespace floorline
