#include "bench/hf_benchmark/tables.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "base/printable.h"
#include "bench/report/table.h"

namespace floorline::hf {
namespace {

bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

// As Python's str.center: the odd space goes left in an odd width, and else right.
std::string centered(const std::string& text, int width) {
  const int spare = std::max<int>(0, width - std::ranges::count_if(text, starts_character));
  const int left = spare / 2 + (spare & width & 1);
  return std::string(left, ' ') + text + std::string(spare - left, ' ');
}

std::string first_characters(const std::string& text, int count) {
  return {text.begin(), std::ranges::find_if(text, [&](char byte) { return starts_character(byte) && count-- == 0; })};
}

std::string title(const std::string& words) {
  return fmt::format("\n{0}{1}{0}\n", std::string(20, '='), centered(words, 40));
}
std::string title(const Pass& pass, std::string_view words) {
  return title(fmt::format("{} - {}", pass.is_training ? "TRAIN" : "INFERENCE", words));
}

int64_t mebibytes(int64_t bytes) { return bytes >> 20; }

std::string memory_cell(const Cell& cell) {
  return cell.peak_bytes ? std::to_string(mebibytes(*cell.peak_bytes)) : "N/A";
}

std::string time_cell(const Cell& cell, bool legacy_rounding) {
  if (!cell.seconds) return "N/A";
  if (!legacy_rounding) return fmt::format("{:.6f}", *cell.seconds);
  const double rounded = std::nearbyint(1000 * *cell.seconds) / 1000;
  return rounded == 0 ? "< 0.001" : as_python_prints(rounded);
}

std::string lines_text(const MemorySummary& summary, std::span<const MemoryLine> lines, std::string_view prefix) {
  std::string text;
  for (const MemoryLine& line : lines)
    text += printable(fmt::format("{}{}:{}: mem {}: {}", prefix, summary.model, line.number, mebibytes(line.bytes),
                                  line.text)) +
            '\n';
  return text;
}

}  // namespace

Printed results_table(const Pass& pass, Quantity quantity, const Arguments& arguments) {
  const bool is_time = quantity == Quantity::kTime;
  const std::string rule = std::string(80, '-') + '\n';
  Printed table{title(pass, fmt::format("{} - RESULT{}", is_time ? "SPEED" : "MEMORY", pass.is_training ? "S" : "")) +
                rule + centered("Model Name", 30) + centered("Batch Size", 15) + centered("Seq Length", 15) +
                centered(is_time ? "Time in s" : "Memory in MB", 15) + '\n' + rule};
  for (const Cell& cell : pass.cells) {
    const auto row = [&](std::string_view gap) {
      return fmt::format("{1}{2}{0}{3}{0}{4}\n", gap, centered(first_characters(printable(cell.model), 30), 30),
                         centered(std::to_string(cell.batch), 15), centered(std::to_string(cell.seq), 15),
                         centered(is_time ? time_cell(cell, arguments.legacy_rounding) : memory_cell(cell), 15));
    };
    table.screen += row(" ");
    table.log += row("");
  }
  return {table.screen + rule, table.log + rule};
}

std::string summary_text(const Pass& pass) {
  constexpr size_t kExtremes = 6;
  const std::string heading = title(pass, "MEMOMRY - LINE BY LINE - SUMMARY");  // As transformers spelled it.
  if (!pass.summary) return heading + "N/A\n";
  const MemorySummary& summary = *pass.summary;
  const std::span<const MemoryLine> sums = summary.cumulative;
  const size_t count = std::min(kExtremes, sums.size());
  return heading + "\nLine by line memory consumption:\n" + lines_text(summary, summary.sequential, "") +
         "\nLines with top memory consumption:\n" + lines_text(summary, sums.first(count), "=> ") +
         "\nLines with lowest memory consumption:\n" + lines_text(summary, sums.last(count), "=> ") +
         fmt::format("\nTotal memory increase: {}\n", mebibytes(summary.total_bytes));
}

std::string environment_text(const EnvironmentInfo& info) {
  std::string text = title("ENVIRONMENT INFORMATION");
  for (const auto& [key, value] : info) text += fmt::format("- {}: {}\n", key, value);
  return text + '\n';
}

std::string results_csv(const Pass& pass, Quantity quantity, const Arguments& arguments) {
  Table table = Table::with_headings({"model", "batch_size", "sequence_length", "result"});
  for (const Cell& cell : pass.cells)
    table.add_row({as_spreadsheet_text(cell.model), std::to_string(cell.batch), std::to_string(cell.seq),
                   quantity == Quantity::kMemory ? memory_cell(cell)
                   : cell.seconds ? fmt::format("{:.{}f}", *cell.seconds, arguments.legacy_rounding ? 4 : 9)
                                  : "N/A"});
  return table.to_csv("\r\n");
}

std::string environment_csv(const EnvironmentInfo& info) {
  Table table = Table::with_headings({info.front().first, info.front().second});  // It has no other heading.
  for (const auto& [key, value] : std::span(info).subspan(1)) table.add_row({key, value});
  return table.to_csv("\r\n");
}

}  // namespace floorline::hf
