#include <algorithm>
#include <span>

#include "base/error.h"
#include "bench/input/columns.h"
#include "bench/input/table_row.h"
#include "bench/input/text_file.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

constexpr std::string_view kSeparators = ",;\t|";
constexpr char kNoSeparator = '\xFF';  // UTF-8 has no such byte.
constexpr size_t kMostLinesAboveHeader = 50;

size_t count_filled(std::span<const std::string> cells) {
  return std::ranges::count_if(cells, [](const std::string& cell) { return !trim_start(cell).empty(); });
}

// Excel's way to state the separator, on a line of its own.
std::optional<char> take_stated_separator(LineReader& lines) {
  std::string_view line = lines.peek().value_or("");
  if (line.size() > 2 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
  if (line.size() != 5 || !(line.starts_with("sep=") || line.starts_with("SEP="))) return {};
  const char separator = line.back();
  lines.skip();
  return separator;
}

// A row that may be the header, as one separator cuts it.
struct HeaderCandidate {
  char separator = ',';
  size_t first_line = 0;
  size_t line_count = 0;
  size_t filled_cells = 0;
  ColumnNames names;
  std::optional<Columns> columns;  // Nothing if it will not do.
  int likeness = 0;                // To a header; the likest is shown when none will do.
};

// Rows above the header are left out, so they must not look like data: either they are all narrower than the header,
// or an empty row sets them apart.
std::optional<HeaderCandidate> best_candidate(LineReader& lines, char separator,
                                              const std::vector<std::string>& requested, size_t widest_above = 0) {
  std::optional<HeaderCandidate> best;
  bool after_empty_row = false;
  for (size_t ahead = 0; ahead <= kMostLinesAboveHeader && lines.peek(ahead);) {
    const TableRow row = peek_row(lines, ahead, separator, 0);
    const size_t filled = count_filled(row.cells);
    if (filled > widest_above || (filled > 0 && after_empty_row)) {
      HeaderCandidate candidate{separator, ahead, row.line_count, filled, ColumnNames(row.cells)};
      const bool is_usual = candidate.names.has_usual_name();
      if (!row.bad_quotes && (is_usual || !requested.empty())) candidate.columns = candidate.names.choose(requested);
      if (candidate.columns) return candidate;
      candidate.likeness = (is_usual ? 2 : 0) + (filled > 1 ? 1 : 0);
      if (!best || candidate.likeness > best->likeness) best = std::move(candidate);
    }
    widest_above = std::max(widest_above, filled);
    after_empty_row = filled == 0;
    ahead += row.line_count;
  }
  return best;
}

bool is_better(const HeaderCandidate& a, const HeaderCandidate& b) {
  if (a.columns.has_value() != b.columns.has_value()) return a.columns.has_value();
  return a.likeness != b.likeness ? a.likeness > b.likeness : a.first_line < b.first_line;
}

// A title such as "Text" would do as a header, and the rows below it would then be misread without a sign.
void refuse_second_header(LineReader& lines, const std::vector<std::string>& requested, std::string_view first_origin) {
  for (const char separator : kSeparators) {
    const std::optional<HeaderCandidate> second = best_candidate(lines, separator, requested, /*widest_above=*/1);
    if (second && (second->columns || (second->filled_cells > 1 && second->names.has_usual_name()))) {
      fail(
          "{}: cannot tell whether this row is the header, or a title above the header at {}. Delete it if it is a "
          "title, or else put that row's text in quotes.",
          first_origin, lines.origin(second->first_line));
    }
  }
}

HeaderCandidate take_header(LineReader& lines, const std::vector<std::string>& requested, char usual_separator) {
  const std::optional<char> stated = take_stated_separator(lines);
  std::optional<HeaderCandidate> header = best_candidate(lines, stated.value_or(usual_separator), requested);
  for (const char separator : stated ? "" : kSeparators) {
    if (header && header->columns && header->first_line == 0) break;  // None is better, so look no further ahead.
    std::optional<HeaderCandidate> other = best_candidate(lines, separator, requested);
    if (header && other && is_better(*other, *header)) header = std::move(other);
  }
  if (!header) fail("{}: expected a header that names the columns, found only empty rows.", lines.name());
  const std::string origin = lines.origin(header->first_line);
  if (!header->columns) {
    header->names.refuse(requested, origin,
                         header->names.has_usual_name()
                             ? ""
                             : " If that row is data, add a header above it; if a title, add an empty row below it.");
  }
  lines.skip(header->first_line + header->line_count);
  if (header->filled_cells == 1) refuse_second_header(lines, requested, origin);
  // Where semicolons separate, spreadsheets leave commas unquoted, and one column does not show that they do.
  if (header->names.size() == 1 && header->separator != '\t') header->separator = kNoSeparator;
  return *header;
}

// As in "id, text, label".
bool has_space_after_separators(const ColumnNames& names) {
  for (size_t column = 0; column < names.size(); ++column) {
    if (names[column].starts_with(' ') != (column > 0)) return false;
  }
  return true;
}

class TableReader : public TextReader {
 public:
  TableReader(LineReader lines, const std::vector<std::string>& columns, char usual_separator)
      : lines_(std::move(lines)), header_(take_header(lines_, columns, usual_separator)) {}

  std::optional<TextInput> next() override {
    while (const std::optional<std::string_view> line = lines_.peek()) {
      TableRow row = peek_row(lines_, 0, header_.separator, header_.names.size());
      const bool is_lone_empty_text = header_.names.size() == 1 && *line == R"("")";
      const std::string origin = lines_.origin();
      lines_.skip(row.line_count);
      if (count_filled(row.cells) > 0 || is_lone_empty_text) return input_of(row, origin);
    }
    return {};
  }

 private:
  TextInput input_of(const TableRow& row, const std::string& origin) const {
    check(row, origin);
    const auto& [text, pair, label] = *header_.columns;
    TextInput input{.text = text_at(row, text), .origin = origin};
    if (pair) input.pair = text_at(row, *pair);
    if (label && *label < row.cells.size()) input.label = trim_start(trim_end(row.cells[*label]));
    if (input.label == "") input.label.reset();
    return input;
  }

  std::string text_at(const TableRow& row, size_t column) const {
    const std::string& cell = row.cells[column];
    return cell.substr(column > 0 && cell.starts_with(' ') && has_space_after_separators(header_.names) ? 1 : 0);
  }

  void check(const TableRow& row, const std::string& origin) const {
    if (row.bad_quotes) {
      fail(
          "{}: a quoted cell is not closed, or has a lone quote in it. Quote the whole cell and double its own quotes.",
          origin);
    }
    const size_t width = header_.names.size(), found = row.cells.size();
    if (found > width && count_filled(std::span(row.cells).subspan(width)) > 0) {
      fail("{}: expected as many cells as the header's {}, found {}. Quote any text that holds the separator.", origin,
           width, found);
    }
    const size_t last_needed = std::max(header_.columns->text, header_.columns->pair.value_or(0));
    if (found <= last_needed) {
      fail("{}: expected {} cells as in the header, found {}, with none for \"{}\". Complete or delete the row.",
           origin, width, found, header_.names[last_needed]);
    }
  }

  LineReader lines_;
  HeaderCandidate header_;
};

}  // namespace

std::unique_ptr<TextReader> read_table(LineReader lines, const std::vector<std::string>& columns,
                                       char usual_separator) {
  return std::make_unique<TableReader>(std::move(lines), columns, usual_separator);
}

}  // namespace floorline
