#include "bench/input/table_row.h"

#include <csv.h>

#include <algorithm>
#include <new>

#include "tokenizer/unicode.h"

namespace floorline {
namespace {

constexpr size_t kMostRowLines = 100'000;

enum class Spaces { kKept, kDropped };  // Those around a cell.

// libcsv on one row, by the letter of RFC 4180.
class QuotedRowParser {
 public:
  QuotedRowParser(char separator, Spaces spaces) {
    csv_init(&parser_, CSV_STRICT);  // Fails only on a null pointer.
    csv_set_delim(&parser_, separator);
    csv_set_blk_size(&parser_, 64 << 10);  // Its buffer grows by this much at a time.
    if (spaces == Spaces::kKept) csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  }
  QuotedRowParser(const QuotedRowParser&) = delete;
  QuotedRowParser& operator=(const QuotedRowParser&) = delete;
  ~QuotedRowParser() { csv_free(&parser_); }

  // Nothing if a quote is out of place, or is still open at the end of the file or at the limits.
  std::optional<TableRow> parse(LineReader& lines, size_t ahead) {
    size_t bytes = 0;
    for (size_t count = 1; count <= kMostRowLines && bytes < LineReader::kMostLineBytes; ++count) {
      const std::optional<std::string_view> line = lines.peek(ahead + count - 1);
      if (!line || !feed(*line) || !feed("\n")) break;
      if (complete_) return TableRow{.cells = std::move(cells_), .line_count = count};
      bytes += line->size();
    }
    return {};
  }

 private:
  bool feed(std::string_view bytes) {
    const auto on_cell = [](void* cell, size_t size, void* self) {
      static_cast<QuotedRowParser*>(self)->cells_.emplace_back(std::string_view(static_cast<char*>(cell), size));
    };
    const auto on_row_end = [](int, void* self) { static_cast<QuotedRowParser*>(self)->complete_ = true; };
    csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_row_end, this);
    if (csv_error(&parser_) == CSV_ENOMEM) throw std::bad_alloc();
    return csv_error(&parser_) == CSV_SUCCESS;
  }

  csv_parser parser_{};
  std::vector<std::string> cells_;
  bool complete_ = false;
};

TableRow split_at_every(char separator, std::string_view line) {
  TableRow row;
  for (size_t begin = 0; begin <= line.size(); begin += row.cells.back().size() + 1) {
    row.cells.emplace_back(line.substr(begin, line.find(separator, begin) - begin));
  }
  return row;
}

// Spreadsheets quote the cells of a tab-separated file; GLUE and its like never do, and a text may start with a quote
// that it does not close. Quotes are taken as text where reading them would join the cells of well-formed rows.
bool quotes_are_text(LineReader& lines, size_t ahead, const TableRow& quoted, size_t width) {
  if (width < 2 || (quoted.line_count == 1 && quoted.cells.size() == width)) return false;
  for (size_t i = 0; i < quoted.line_count; ++i) {
    const std::string_view line = *lines.peek(ahead + i);
    if (!line.empty() && static_cast<size_t>(std::ranges::count(line, '\t')) + 1 != width) return false;
  }
  return true;
}

}  // namespace

TableRow peek_row(LineReader& lines, size_t ahead, char separator, size_t width) {
  TableRow plain = split_at_every(separator, *lines.peek(ahead));
  const auto opens_quote = [](const std::string& cell) { return trim_start(cell).starts_with('"'); };
  if (std::ranges::none_of(plain.cells, opens_quote)) return plain;

  std::optional<TableRow> quoted = QuotedRowParser(separator, Spaces::kKept).parse(lines, ahead);
  if (separator == '\t') return quoted && !quotes_are_text(lines, ahead, *quoted, width) ? *quoted : plain;

  if (!quoted) quoted = QuotedRowParser(separator, Spaces::kDropped).parse(lines, ahead);  // As in: 1, "a, b"
  plain.bad_quotes = true;
  return quoted ? *quoted : plain;
}

}  // namespace floorline
