#include "bench/report/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iomanip>
#include <span>
#include <sstream>

#include "base/format.h"
#include "base/names.h"

namespace floorline {
namespace {

constexpr size_t kColumnGap = 2;
constexpr size_t kLeastCutWidth = 16;
constexpr size_t kWidthWorthKeeping = 40;  // A column is cut down to this before any other is dropped.

size_t width_of_line(const std::vector<size_t>& widths) {
  size_t sum = 0;
  for (const size_t width : widths) sum += width > 0 ? width + kColumnGap : 0;
  return std::max(sum, kColumnGap) - kColumnGap;
}

bool continues_a_character(char byte) { return (byte & 0xC0) == 0x80; }

// Both ends of a name tell more than its middle. No character is wider than its bytes are many.
std::string cut_to(const std::string& cell, size_t width) {
  if (display_width(cell) <= width) return cell;
  size_t head = (width - 1) / 2, tail = cell.size() - (width - 1 - head);
  while (continues_a_character(cell[head])) --head;
  while (continues_a_character(cell[tail])) ++tail;
  return cell.substr(0, head) + "…" + cell.substr(tail);
}

std::string styled(const std::string& line, Table::Style style, const Screen& screen) {
  if (screen.escape.empty() || style == Table::Style::kPlain) return line;
  return fmt::format("{0}[{1}m{2}{0}[0m", screen.escape, style == Table::Style::kBold ? 1 : 2, line);
}

// A number stays with the word after it, which is its unit.
size_t end_of_word(std::string_view text, size_t begin) {
  const size_t end = std::min(text.find_first_of(" \n", begin), text.size() - 1);
  const bool is_number =
      end > begin && text[end] == ' ' && text.find_first_not_of("(0123456789,.", begin) == end && text[end - 1] != ',';
  return is_number ? std::min(text.find_first_of(" \n", end + 1), text.size() - 1) : end;
}

// The bytes of a word that is too long for any line, up to a dot or a slash if one is in reach.
size_t first_piece(std::string_view word, size_t room) {
  if (const size_t joint = word.find_last_of("./", room - 1); joint != word.npos) return joint + 1;
  while (continues_a_character(word[room]) && room > 1) --room;
  return room;
}

std::string csv_cell(const std::string& cell) {
  if (cell.find_first_of(",\"\r\n") == std::string::npos) return cell;
  return (std::ostringstream() << std::quoted(cell, '"', '"')).str();
}

}  // namespace

Table Table::with_headings(const std::vector<std::string>& headings) {
  std::vector<Column> columns;
  columns.reserve(headings.size());
  for (const std::string& heading : headings) columns.push_back({heading});
  return Table(std::move(columns));
}

void Table::add_row(std::vector<std::string> cells, Style style) { rows_.push_back({std::move(cells), style}); }

void Table::add(const std::vector<Cell>& cells, Style style) {
  if (columns_.empty()) std::ranges::transform(cells, std::back_inserter(columns_), &Cell::column);
  add_row(names_of(cells, &Cell::text), style);
}

std::vector<Table::Line> Table::lines() const {
  std::vector<Line> all{{.style = Style::kBold}};
  for (const Column& column : columns_) all.front().cells.push_back(column.heading);
  all.insert(all.end(), rows_.begin(), rows_.end());
  return all;
}

std::vector<Table::Line> Table::shown_lines() const {
  std::vector<Line> all = lines();
  for (Line& line : all) std::ranges::transform(line.cells, line.cells.begin(), printable);
  return all;
}

std::vector<size_t> Table::natural_widths(const std::vector<Line>& lines) const {
  std::vector<size_t> widths(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i)
    for (const Line& row : std::span(lines).subspan(1))
      if (!row.cells[i].empty())
        widths[i] = std::max({widths[i], display_width(row.cells[i]), display_width(lines.front().cells[i])});
  return widths;
}

std::string Table::fit(std::vector<size_t>& widths, size_t room) const {
  const auto cut_widest = [&](size_t least) {
    while (width_of_line(widths) > room && std::ranges::max(widths) > least) --*std::ranges::max_element(widths);
  };
  cut_widest(kWidthWorthKeeping);
  std::vector<std::string_view> dropped;
  for (int rank = std::ranges::max(columns_, {}, &Column::dispensable).dispensable; rank > 0; --rank) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].dispensable != rank || widths[i] == 0 || width_of_line(widths) <= room) continue;
      widths[i] = 0;
      dropped.push_back(columns_[i].heading);
    }
  }
  cut_widest(kLeastCutWidth);
  return fmt::to_string(fmt::join(dropped, ", "));
}

std::string Table::to_text(const Screen& screen) const {
  const std::vector<Line> shown = shown_lines();
  std::vector<size_t> widths = natural_widths(shown);
  const std::string dropped = screen.width && !widths.empty() ? fit(widths, *screen.width) : "";
  std::string text;
  for (const auto& [cells, style] : shown) {
    std::string line;
    for (size_t i = 0; i < cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = cut_to(cells[i], widths[i]);
      line += columns_[i].align == Align::kLeft ? fmt::format("{:<{}}", cell, widths[i])
                                                : fmt::format("{:>{}}", cell, widths[i]);
      line.append(kColumnGap, ' ');
    }
    text += styled(line.substr(0, line.find_last_not_of(' ') + 1), style, screen) + '\n';
  }
  if (!dropped.empty()) text += wrap_lines("A wider window or a pipe also shows " + dropped + ".\n", screen, 0);
  return text;
}

std::string Table::to_markdown() const {
  const std::vector<Line> shown = shown_lines();
  const std::vector<size_t> widths = natural_widths(shown);
  std::string text, rule = "|";
  for (size_t i = 0; i < columns_.size(); ++i)
    if (widths[i] > 0) rule += columns_[i].align == Align::kLeft ? " --- |" : " ---: |";
  for (const Line& line : shown) {
    const bool is_heading = text.empty();
    for (size_t i = 0; i < line.cells.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string_view cell = line.cells[i];
      const size_t indent = std::min(cell.find_first_not_of(' '), cell.size());
      text += "| ";
      for (size_t level = 0; level < indent / 2; ++level) text += "&emsp;";
      text += markdown_text(cell.substr(indent)) + ' ';
    }
    text += is_heading ? "|\n" + rule + '\n' : "|\n";
  }
  return text;
}

std::string Table::to_csv(std::string_view line_end) const {
  std::string text;
  for (Line& line : lines()) {
    std::ranges::transform(line.cells, line.cells.begin(), csv_cell);
    text += fmt::format("{}{}", fmt::join(line.cells, ","), line_end);
  }
  return text;
}

std::string wrap_lines(std::string_view text, const Screen& screen, size_t indent) {
  if (!screen.width) return std::string(text);
  const size_t room = std::max(*screen.width, indent + kLeastCutWidth) - indent;
  std::string wrapped;
  size_t used = 0;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = end_of_word(text, begin);
    if (display_width(text.substr(begin, end - begin)) > room) end = begin + first_piece(text.substr(begin), room) - 1;
    const std::string_view word = text.substr(begin, end + 1 - begin);
    const size_t width = display_width(word.substr(0, word.find_last_not_of(" \n") + 1));
    if (used > indent && used + width > *screen.width) {
      if (wrapped.back() == ' ') wrapped.pop_back();
      wrapped += '\n' + std::string(used = indent, ' ');
    }
    wrapped += word;
    used = text[end] == '\n' ? 0 : used + width + (text[end] == ' ');
  }
  return wrapped;
}

// A spreadsheet would take a text that starts so for a formula, whatever quotes are around it.
std::string as_spreadsheet_text(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != text.npos && std::string_view("=+-@").find(text[first]) != text.npos ? '\'' + text : text;
}

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("\\`*_[]<>|&~$#!").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

}  // namespace floorline
