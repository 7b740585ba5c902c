#include <fmt/format.h>

#include "bench/report/format.h"
#include "bench/report/table.h"
#include "bench/results/diff.h"
#include "bench/results/result_file.h"

namespace floorline {
namespace {

constexpr int kMostLayersShown = 10;

std::vector<std::string> change_cells(std::string name, const Json& change) {
  const std::optional<double> before = number_at(change, "before_us"), added = number_at(change, "change_us");
  const std::string error = text_at(change, "error"), doubt = text_at(change, "doubt");
  const std::string verdict = doubt.empty() ? text_at(change, "verdict") : fmt::format("{}: {}", kCannotTell, doubt);
  return {std::move(name),
          format_us(before),
          format_us(number_at(change, "after_us")),
          (added > 0 ? "+" : "") + format_us(added),
          before > 0 ? fmt::format("{:+.1f}%", 100 * *added / *before) : "",
          format_us(number_at(change, "noise_us")),
          verdict + (error.empty() ? "" : ": " + printable(error))};
}

void add_swaps(const Json& point, Table& table) {
  for (const Json& swap : field(point, "swaps")) {
    const std::string name = fmt::format("  {} x {}, from {} to {}", text_at(swap, "steps"), text_at(swap, "op"),
                                         text_at(swap, "from"), text_at(swap, "to"));
    table.add_row(change_cells(printable(name), swap));
  }
}

void add_changed_layers(const Json& point, Table& table) {
  int changed = 0;
  for (const Json& layer : field(point, "layers")) {
    const std::string verdict = text_at(layer, "verdict");
    if (!verdict.starts_with("within") && verdict != kCannotTell && ++changed <= kMostLayersShown)
      table.add_row(change_cells("  " + printable(text_at(layer, "name")), layer));
  }
  if (changed > kMostLayersShown)
    table.add_row(change_cells(fmt::format("  and {} more, in --json", changed - kMostLayersShown), {}));
}

}  // namespace

std::string diff_text(const Json& diff) {
  Table table({{"", Table::Align::kLeft},
               {"before µs"},
               {"after µs"},
               {"change µs"},
               {""},
               {"noise µs"},
               {"", Table::Align::kLeft}});
  std::string remarks;
  bool has_layers = false;
  for (const Json& point : diff.at("results")) {
    table.add_row(change_cells(describe_point(point), point));
    add_swaps(point, table);
    add_changed_layers(point, table);
    has_layers |= !field(point, "layers").is_null();
    for (const Json& difference : field(point, "differences")) {
      const std::string remark = "Not the same in both: " + printable(difference.get<std::string>()) + ".\n";
      if (remarks.find(remark) == remarks.npos) remarks += remark;
    }
  }
  if (!has_layers) remarks += "Layers need results of profile, compare or bench --probe events on both sides.\n";
  if (diff.at("cannot_tell") == true)
    return fmt::format("{}\n{}Cannot tell: the times are too noisy to be evidence.\n", table.to_text(), remarks);
  return fmt::format("{}\n{}{} beyond the noise and the threshold of {:g}%.\n", table.to_text(), remarks,
                     diff.at("is_slower") == true ? "Slower," : "No slow-down",
                     100 * diff.at("threshold").get<double>());
}

}  // namespace floorline
