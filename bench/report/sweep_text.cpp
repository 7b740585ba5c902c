// What bench and compare print.

#include "base/names.h"
#include "bench/report/ladder.h"
#include "bench/report/printout.h"
#include "bench/report/report.h"
#include "bench/report/wording.h"

namespace floorline {
namespace {

using Points = std::vector<Measurement>;

std::string device_of(const Measurement& point) { return describe_device(point.environment.device); }

std::string ceilings_of(const Measurement& point) {
  return point.environment.ceilings ? format_ceilings(*point.environment.ceilings) : "";
}

// What all points have in common. The rest is in their rows.
void write_heading(const Points& points, Printout& out) {
  const Measurement& first = points.front();
  const auto done = std::ranges::find_if(points, [](const Measurement& point) { return !point.error; });
  out.add_line(join_filled({first.label.value_or(""), varies(points, device_of) ? "" : device_of(first),
                            varies(points, &Point::dtype) ? "" : first.dtype,
                            done == points.end() ? "" : describe_settings(*done)},
                           ", ") +
               describe_training(first));
  out.end_paragraph();
}

std::vector<Table::Cell> point_cells(const Measurement& point, const Points& points, bool names_model) {
  using enum Table::Align;
  return {{{"model", kLeft}, names_model ? point.model : ""},
          {{"device", kLeft}, varies(points, device_of) ? device_of(point) : ""},
          {{"dtype", kLeft}, varies(points, &Point::dtype) ? point.dtype : ""},
          {{"batch"}, std::to_string(point.batch)},
          {{"seq"}, point.is_of_images() ? "" : std::to_string(point.seq)},
          {{"new"}, point.new_tokens > 0 ? std::to_string(point.new_tokens) : ""}};
}

std::string runs_cell(const Latency& latency) { return latency.is_timed() ? std::to_string(latency.count) : ""; }

std::vector<Table::Cell> timing_cells(const Measurement& point) {
  const double reading = point.decode ? point.decode->bytes_per_second.value_or(0) : 0;
  const std::optional<double> bandwidth = member_of(point.environment.ceilings, &Ceilings::bytes_per_second);
  return {{{"latency µs"}, format_us(point.latency_us.median_if_timed())},
          {{"noise"}, point.latency_us.is_timed() ? format_percent(point.latency_us.noise) : ""},
          {{"runs"}, runs_cell(point.latency_us)},
          {{"device µs"}, format_us(member_of(point.device_us, &Summary::median))},
          {{"forward µs"}, format_us(point.forward_us)},
          {{"backward µs"}, format_us(point.backward_us)},
          {{"floor µs"}, format_us(point.floor_us)},
          {{"first token µs"}, format_us(point.time_to_first_token_us)},
          {{"tokens/s"}, point.tokens_per_second ? fmt::format("{:.1f}", *point.tokens_per_second) : ""},
          {{"bandwidth"}, reading > 0 && bandwidth ? fmt::format("{:.0f}%", 100 * reading / *bandwidth) : ""},
          {{"peak"}, format_bytes(point.peak_bytes)},
          {{"", Table::Align::kLeft}, sides_of(point).front().remarks}};
}

std::vector<Table::Cell> side_cells(const ShownSide& side, const Measurement& point) {
  return {{{"", Table::Align::kLeft}, side.name},
          {{"latency µs"}, format_us(side.latency_us.median_if_timed())},
          {{"device µs"}, format_us(member_of(side.device_us, &Summary::median))},
          {{"runs"}, runs_cell(side.latency_us)},
          {{"ratio"}, format_ratio(member_of(side.ratio, &Estimate::value))},
          {{"interval"}, side.ratio ? fmt::format("{:.2f} to {:.2f}", side.ratio->low, side.ratio->high) : ""},
          {{"error"}, format_error(side.relative_error, side)},
          {{"compile"}, side.latency_us.is_timed() && side.compile_us ? format_duration(*side.compile_us) : ""},
          {{"peak"}, point.backward ? format_bytes(side.peak_bytes) : ""},
          {{"overhead"}, side.name == "eager" ? format_percent(overhead_share(point)) : ""},
          {{"", Table::Align::kLeft}, side.remarks}};
}

// Among several points, each is named in its first row, and a rung shows only if something is wrong with it.
Table sides_table(const Points& points) {
  const bool is_sweep = points.size() > 1;
  Table table;
  for (const Measurement& point : points) {
    for (const ShownSide& side : sides_of(point)) {
      if (is_sweep && side.role == ShownSide::Role::kRung && !side.error && side.agrees != false) continue;
      std::vector<Table::Cell> cells = point_cells(point, points, varies(points, &Point::model));
      if (!is_sweep || side.role != ShownSide::Role::kOurs)
        for (Table::Cell& cell : cells) cell.text.clear();
      std::ranges::move(side_cells(side, point), std::back_inserter(cells));
      table.add(cells);
    }
  }
  return table;
}

// Each is said once, however many points it holds for.
std::vector<std::string> notes_on_method(const Points& points) {
  double confidence = 1;
  for (const Measurement& point : points)
    if (point.comparison) confidence = std::min(confidence, point.comparison->confidence.value_or(1));
  std::vector<std::string> notes;
  if (std::ranges::any_of(points, &Latency::is_timed, &Measurement::latency_us))
    notes.push_back(
        fmt::format("Medians. A ratio is that side's time over floorline's, with a {}% interval. Errors are "
                    "relative, between a side and floorline.",
                    whole_percent(confidence)));
  if (confidence < kConfidence)
    notes.push_back(
        fmt::format("A sure interval takes at least {} rounds, and so as many runs.", kLeastRoundsForConfidence));
  for (const Measurement& point : points) {
    if (point.comparison && point.comparison->why_no_ladder)
      add_once(notes, "No ladder: " + *point.comparison->why_no_ladder);
    if (point.new_tokens > 0) add_once(notes, fmt::format("On every side this is {}.", kPlainDecoding));
    if (point.dropout) add_once(notes, "With dropout each side has its own draws, so outputs are not compared.");
    for (const Warning& warning : warnings_on(point))
      if (warning.subject == Warning::Subject::kMethod) add_once(notes, warning.sentence);
  }
  return notes;
}

}  // namespace

void write_bench(const Points& points, Printout& out) {
  write_heading(points, out);
  Table table;
  for (const Measurement& point : points) {
    std::vector<Table::Cell> cells = point_cells(point, points, true);
    std::ranges::move(timing_cells(point), std::back_inserter(cells));
    table.add(cells);
  }
  out.add_whole_table(table);
  out.end_paragraph();
  if (points.size() == 1) write_training(points.front(), std::nullopt, out);

  if (std::ranges::any_of(points, [](const Measurement& point) { return point.new_tokens > 0; }))
    out.add_line(fmt::format("This is {}.", kPlainDecoding));
  if (std::ranges::any_of(points, [](const Measurement& point) { return point.environment.device.emulated; }))
    return out.add_facts(latency_text({}));
  out.add_line(fmt::format("Medians. Floors are at {}.", varies(points, ceilings_of)
                                                             ? "each point's own measured ceilings"
                                                             : "the measured " + ceilings_of(points.front())));
  out.add_line("Caches hot; tokenizing and copies to and from the device are not counted.");
}

void write_compare(const Points& points, std::optional<int> depth, Printout& out) {
  constexpr size_t kIndent = 2;
  const Measurement& first = points.front();
  if (!varies(points, &Point::model))
    out.add_line(first.model + (points.size() == 1 ? ", " + describe_shape(first) : ""));
  write_heading(points, out);
  out.add_whole_table(sides_table(points));
  out.end_paragraph();
  if (points.size() == 1) {
    write_ladder(first, depth, out);
    write_training(first, depth, out);
  }

  for (const Crossover& crossover : find_crossovers(points)) out.add_prose(describe_crossover(crossover), kIndent);
  for (const Measurement& point : points)
    for (const auto& [subject, brief, sentence, doubt] : warnings_on(point))
      if (subject == Warning::Subject::kComparison)
        out.add_prose(describe_point(point) + ": " + lower_case(sentence.substr(0, 1)) + sentence.substr(1), kIndent);
  out.end_paragraph();
  for (const std::string& note : notes_on_method(points)) out.add_prose(note, kIndent);
}

}  // namespace floorline
