#include "bench/report/profile_tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "bench/report/format.h"

namespace floorline {
namespace {

using enum Table::Align;

std::string count_cell(int64_t count) { return count > 0 ? format_count_briefly(count) : ""; }
std::string bytes_cell(int64_t bytes) { return bytes > 0 ? format_scaled(bytes, "B") : ""; }
std::string shape_cell(const std::optional<Shape>& shape) { return shape ? to_compact_string(*shape) : ""; }

std::string label_cell(const Row& row) {
  return std::string(2 * row.indent, ' ') + row.label + (row.extra.empty() ? "" : ' ' + row.extra);
}

std::string spread_cell(const Figures& figures) {
  const std::optional<Summary> spread = figures.spread();
  if (!spread || spread->count < 2 || spread->median <= 0) return "";
  return fmt::format("{:.0f}%", 50 * (spread->q3 - spread->q1) / spread->median);
}

std::string rate_cell(const Figures& figures) {
  if (!figures.flops_per_second()) return "";
  return figures.bound() == "compute" ? format_scaled(*figures.flops_per_second(), "FLOP/s")
                                      : format_scaled(*figures.bytes_per_second(), "B/s");
}

// A parent would only repeat its children's.
std::string variant_cell(const Row& row) {
  if (row.fused_into) return "(fused)";
  if (!row.is_leaf) return "";
  const std::set<std::string>& variants = row.figures.variants;
  return variants.size() > 2 ? format_count(std::ssize(variants), "variant") : fmt::to_string(fmt::join(variants, ","));
}

// Calls add(row, style) for each row and for the total.
template <typename Add>
void for_each_row(const PassProfile& profile, const View& view, const Add& add) {
  for (const Row& row : arrange_rows(profile, view))
    add(row, row.fused_into ? Table::Style::kFaint : Table::Style::kPlain);
  add(total_row(profile), Table::Style::kBold);
}

// "void floorline::cuda::(anonymous namespace)::normalize<__half, 8>(floorline::LayerNorm)" is "normalize<__half, 8>".
std::string short_kernel_name(std::string name) {
  for (const std::string_view noise : {"(anonymous namespace)::", "floorline::cuda::", "floorline::", "void "})
    for (size_t at = name.find(noise); at != name.npos; at = name.find(noise)) name.erase(at, noise.size());
  return name.ends_with(')') ? name.substr(0, name.rfind('(')) : name;
}

// "a.layer.3.b" is "a.layer.*.b".
std::string in_any_block(std::string name) {
  for (size_t at = name.find('.'); at != name.npos; at = name.find('.', at + 1)) {
    const size_t end = std::min(name.find_first_not_of("0123456789", at + 1), name.size());
    if (end > at + 1 && (end == name.size() || name[end] == '.' || name[end] == ':'))
      name.replace(at + 1, end - at - 1, "*");
  }
  return name;
}

struct KernelRow {
  std::vector<std::string> cells;
  int launches = 0;
  std::optional<double> time_us;
};

std::vector<std::string> kernel_cells(const std::string& layer, const Activity& activity) {
  if (!activity.kernel)
    return {layer, fmt::format("{}, {}", activity.name, format_scaled(activity.bytes, "B")), "", "", "", ""};
  const KernelLaunch& launch = *activity.kernel;
  return {layer,
          printable(short_kernel_name(activity.name)),
          fmt::to_string(fmt::join(launch.grid, "x")),
          fmt::to_string(fmt::join(launch.block, "x")),
          count_cell(launch.registers),
          bytes_cell(launch.shared_bytes)};
}

}  // namespace

Table layer_table(const PassProfile& profile, const View& view) {
  const bool is_training = profile.steps.back().is_backward;
  Table table({{view.grouping == Grouping::kOp ? "op" : "layer", kLeft},
               {"output", kLeft, 6},
               {"params", kRight, 8},
               {"FLOPs", kRight, 5},
               {"bytes", kRight, 7},
               {"saved", kRight, 2},
               {"gradients", kRight, 2},
               {"forward µs", kRight, 1},
               {"backward µs", kRight, 1},
               {"time µs"},
               {"±", kRight, 3},
               {"share"},
               {"rate", kRight, 4},
               {"floor µs"},
               {"bound", kLeft, is_training ? 3 : 1},
               {"kernel", kLeft, is_training ? 9 : 2}});
  for_each_row(profile, view, [&](const Row& row, Table::Style style) {
    const Figures& figures = row.figures;
    const std::optional<double> share = figures.share_of(profile.model.figures);
    table.add_row(
        {label_cell(row), shape_cell(row.output), count_cell(figures.cost.params), count_cell(figures.cost.flops),
         count_cell(figures.cost.bytes), bytes_cell(figures.arena.saved_bytes),
         bytes_cell(figures.arena.gradient_bytes), format_us(figures.forward_us()), format_us(figures.backward_us),
         format_us(figures.time_us), spread_cell(figures), share ? fmt::format("{:.1f}%", 100 * *share) : "",
         rate_cell(figures), (figures.is_under_floor() ? "*" : "") + format_us(figures.floor_us),
         std::string(figures.bound()), variant_cell(row)},
        style);
  });
  return table;
}

Table kernel_table(const PassProfile& profile, const View& view) {
  std::vector<KernelRow> rows;
  std::map<std::vector<std::string>, size_t> row_index;
  for (const StepProfile& step : profile.steps) {
    const std::string layer = view.grouping == Grouping::kOp ? step.op
                              : view.fold                    ? in_any_block(step.name)
                                                             : step.name;
    for (const auto& [activity, time_us] : step.activities) {
      const std::vector<std::string> cells = kernel_cells(layer, activity);
      const auto [entry, is_new] = row_index.try_emplace(cells, rows.size());
      KernelRow& row = is_new ? rows.emplace_back(KernelRow{cells}) : rows[entry->second];
      ++row.launches;
      if (time_us) row.time_us = row.time_us.value_or(0) + *time_us;
    }
  }
  if (view.sort == SortKey::kTime) std::ranges::stable_sort(rows, std::greater(), &KernelRow::time_us);

  Table table({{"layer", kLeft},
               {"kernel", kLeft},
               {"grid", kLeft, 1},
               {"block", kLeft, 2},
               {"registers", kRight, 3},
               {"shared", kRight, 4},
               {"launches", kRight, 5},
               {"time µs"}});
  for (KernelRow& row : rows) {
    row.cells.insert(row.cells.end(), {std::to_string(row.launches), format_us(row.time_us)});
    table.add_row(std::move(row.cells));
  }
  return table;
}

Table arena_table(const PassProfile& profile, const View& view) {
  Table table({{view.grouping == Grouping::kOp ? "op" : "layer", kLeft},
               {"output", kLeft, 1},
               {"takes"},
               {"frees"},
               {"saved", kRight, 2},
               {"gradients", kRight, 2},
               {"most alive"}});
  for_each_row(profile, view, [&](const Row& row, Table::Style style) {
    const ArenaUse& arena = row.figures.arena;
    table.add_row(
        {label_cell(row), shape_cell(row.output), bytes_cell(arena.taken_bytes), bytes_cell(arena.freed_bytes),
         bytes_cell(arena.saved_bytes), bytes_cell(arena.gradient_bytes), bytes_cell(arena.alive_bytes)},
        style);
  });
  return table;
}

Table peak_table(const PassProfile& profile) {
  Table table({{"tensor", kLeft}, {"shape", kLeft}, {"type", kLeft, 2}, {"size"}, {"last read by", kLeft, 1}});
  for (const LiveTensor& tensor : profile.memory.at_peak)
    table.add_row({tensor.name, to_compact_string(tensor.shape), std::string(name_of(tensor.dtype)),
                   bytes_cell(tensor.bytes), tensor.last_reader.empty() ? "(kept)" : tensor.last_reader});
  return table;
}

}  // namespace floorline
