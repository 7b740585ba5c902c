#include "bench/results/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/compare/ladder.h"
#include "bench/compare/modes.h"
#include "bench/report/format.h"
#include "bench/report/table.h"
#include "bench/results/result_file.h"

namespace floorline {
namespace {

using NamedCells = std::vector<std::pair<std::string, Json>>;

std::string spreadsheet_cell(const Json& value) {
  return value.is_string() ? as_spreadsheet_text(value) : value.is_null() ? "" : value.dump();
}

NamedCells cells_of_side(const Json& side, const Json& result) {
  NamedCells cells;
  for (const char* key : {"model", "label", "dtype", "batch", "seq", "new_tokens"})
    cells.emplace_back(key, field(result, key));
  cells.emplace_back("side", &side == &result                 ? Json("floorline")
                             : side.at("name") == "floorline" ? Json("floorline again")
                                                              : side.at("name"));
  for (const std::string key : {"median", "mean", "q1", "q3"})
    cells.emplace_back(key + "_us", field(side, "latency_us", key));
  cells.insert(cells.end(), {{"runs", field(side, "latency_us", "count")},
                             {"device_us", field(side, "device_us", "median")},
                             {"ratio", field(side, "ratio", "value")},
                             {"ratio_low", field(side, "ratio", "low")},
                             {"ratio_high", field(side, "ratio", "high")}});
  for (const char* key : {"noisy", "max_abs_error", "relative_error", "compile_us", "tokens_per_second", "peak_bytes"})
    cells.emplace_back(key, field(side, key));
  cells.emplace_back("floor_us", or_null(lowest_floor_us(result)));

  const auto add_part = [&](Part part) {
    const Json& parts = field(result, "ladder", "parts");
    const std::string key(kPartNames[part].key);
    const auto found = std::ranges::find_if(parts, [&](const Json& each) { return each.at("name") == key; });
    cells.emplace_back(key + "_us", found != parts.end() && field(side, "name") == "eager" ? found->at("us") : Json());
  };
  std::ranges::for_each(
      std::array{kFramework, kLaunch, kKernelDifference, kMissingFusion, kKernelChoice, kDistanceToFloor}, add_part);
  cells.insert(cells.end(), {{"device", field(result, "environment", "device", "name")},
                             {"host", field(result, "environment", "host")},
                             {"remark", field(side, "remark")},
                             {"error", field(side, "error")},
                             {"backward", field(result, "backward")},
                             {"forward_us", field(side, "forward_us")},
                             {"backward_us", field(side, "backward_us")}});
  add_part(kPadding);
  for (const char* key : {"real_tokens", "padded_tokens"}) cells.emplace_back(key, field(result, key));
  return cells;
}

Json latency_of_first(const Json& result, bool Mode::* kind) {
  for (const Json& baseline : field(result, "baselines"))
    if (const Mode* mode = find_mode(text_at(baseline, "name")); mode && mode->*kind) return baseline.at("latency_us");
  return {};
}

}  // namespace

std::string sweep_csv(const Json& results) {
  std::vector<std::string> headings;
  const Json nothing;
  for (const auto& [heading, value] : cells_of_side(nothing, nothing)) headings.push_back(heading);
  Table table = Table::with_headings(headings);
  for (const Json& result : results) {
    const auto add = [&](const Json& side) {
      std::vector<std::string> row;
      for (const auto& [heading, value] : cells_of_side(side, result)) row.push_back(spreadsheet_cell(value));
      table.add_row(std::move(row));
    };
    add(result);
    std::ranges::for_each(field(result, "baselines"), add);
  }
  return table.to_csv();
}

bool has_grid_baselines(const Json& results) {
  return std::ranges::any_of(results, [](const Json& result) {
    return !latency_of_first(result, &Mode::is_eager).is_null() &&
           !latency_of_first(result, &Mode::is_compiled).is_null();
  });
}

std::string grid_file_name(std::string model) {
  std::ranges::replace(model, '/', '-');
  return "log_" + model + ".csv";
}

std::map<std::string, std::string> grid_csv(const Json& results) {
  const auto truth = [](bool is_so) { return is_so ? "True" : "False"; };
  std::map<std::string, std::string> files;
  for (const Json& result : results) {
    const Json eager = latency_of_first(result, &Mode::is_eager),
               compiled = latency_of_first(result, &Mode::is_compiled);
    const double eager_seconds = number_at(eager, "median").value_or(NAN) / 1e6,
                 compiled_seconds = number_at(compiled, "median").value_or(NAN) / 1e6;
    std::string& text = files[grid_file_name(result.at("model"))];
    if (text.empty()) text = "num_batches, batch_size, seq_len, is cuda, is half, HF time, dynamo time, Speedup\n";
    text +=
        fmt::format("{:.0f},{},{},{},{},{},{},{}\n", number_at(eager, "count").value_or(0), text_at(result, "batch"),
                    text_at(result, "seq"), truth(field(result, "environment", "device", "kind") == "cuda"),
                    truth(text_at(result, "dtype").ends_with("16")), as_python_prints(eager_seconds),
                    as_python_prints(compiled_seconds), as_python_prints(eager_seconds / compiled_seconds));
  }
  return files;
}

}  // namespace floorline
