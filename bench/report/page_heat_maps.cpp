// A sweep's points as a grid of batches by lengths, for each model, precision and device.

#include "bench/report/page.h"

namespace floorline {
namespace {

constexpr const char* kOverheadFigure = "framework and launch overhead, of eager's time";

struct HeatGrid {
  std::string title;
  std::map<std::pair<int64_t, int64_t>, size_t> points;  // Their places on the page, by batch and length.
  std::set<int64_t> batches, lengths;
};

// Points that would fall on the same cell, as from two files, go in grids of their own. One cell is no map.
std::vector<HeatGrid> heat_grids(const std::vector<Measurement>& points) {
  std::vector<HeatGrid> grids;
  for (size_t place = 0; place < points.size(); ++place) {
    const Measurement& point = points[place];
    const std::string title = fmt::format(
        "{}{}; {}", describe_work(point),
        point.new_tokens > 0 ? ", " + format_count(point.new_tokens, "new token") : "", describe_machine(point));
    const auto found = std::ranges::find_if(grids, [&](const HeatGrid& grid) {
      return grid.title == title && !grid.points.contains({point.batch, point.seq});
    });
    HeatGrid& grid = found != grids.end() ? *found : grids.emplace_back(HeatGrid{title});
    grid.points[{point.batch, point.seq}] = place;
    grid.batches.insert(point.batch);
    grid.lengths.insert(point.seq);
  }
  std::erase_if(grids, [](const HeatGrid& grid) { return grid.points.size() < 2; });
  return grids;
}

std::vector<PointFigure> heat_figures(const std::vector<Measurement>& points) {
  const auto latency = [](const Measurement& point) { return point.latency_us.median_if_timed(); };
  const auto over_floor = [](const Measurement& point) {
    return point.floor_us > 0 ? std::optional(point.latency_us.median / *point.floor_us) : std::nullopt;
  };
  std::vector<PointFigure> figures = baseline_ratios(points);
  for (PointFigure& ratio : figures) ratio.name += " over floorline";
  figures.insert(figures.begin(), {kOverheadFigure, overhead_share, format_percent});
  figures.push_back({"floorline's latency", latency, [](std::optional<double> us) { return format_duration(*us); }});
  figures.push_back({"floorline over its floor", over_floor, format_ratio});
  figures.push_back({"floorline's peak memory", &Measurement::peak_bytes, format_bytes});
  return figures;
}

Json grid_data(const HeatGrid& grid, const std::vector<Measurement>& points, const PointFigure& figure) {
  Json lengths = Json::array(), rows = Json::array();
  if (!points[grid.points.begin()->second].is_of_images())
    for (const int64_t seq : grid.lengths) lengths.push_back(fmt::format("{} tokens", seq));
  for (const int64_t batch : grid.batches) {
    Json& row = rows.emplace_back(Json{{"heading", fmt::format("batch {}", batch)}});
    for (const int64_t seq : grid.lengths) {
      Json& cell = row["cells"].emplace_back();
      if (!grid.points.contains({batch, seq})) continue;
      const size_t place = grid.points.at({batch, seq});
      const Measurement& point = points[place];
      const std::optional<double> value = figure.value_of(point);
      cell = {{"point", place},
              {"value", json_of(value)},
              {"text", point.error ? "not run"
                       : value     ? figure.format(value)
                                   : "none"},
              {"tip", point.error.value_or(describe_shape(point))},
              {"is_under", figure.name == kOverheadFigure && value && *value < Crossover().threshold}};
    }
  }
  return {{"title", grid.title}, {"lengths", lengths}, {"rows", rows}};
}

}  // namespace

Json heat_maps_section(const std::vector<Measurement>& points) {
  std::vector<Json> parts, figures;
  for (const Crossover& crossover : find_crossovers(points))
    parts.push_back(paragraph_part(describe_crossover(crossover), "answer"));
  const std::vector<HeatGrid> grids = heat_grids(points);
  for (const PointFigure& figure : heat_figures(points)) {
    std::vector<Json> drawn;
    bool has_value = false;
    for (const HeatGrid& grid : grids) {
      drawn.push_back(grid_data(grid, points, figure));
      for (const auto& [cell, place] : grid.points) has_value |= figure.value_of(points[place]).has_value();
    }
    if (has_value) figures.push_back({{"name", figure.name}, {"grids", drawn}});
  }
  if (figures.empty()) return parts;
  parts.push_back({{"kind", "heat_maps"}, {"name", "What the cells show"}, {"figures", figures}});
  return section_part("sweep", "The sweep", "Click a cell to see that point below.", parts);
}

}  // namespace floorline
