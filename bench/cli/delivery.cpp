#include "bench/cli/delivery.h"

#include <algorithm>

#include "base/error.h"
#include "base/whole_file.h"
#include "bench/cli/console.h"
#include "bench/results/csv.h"
#include "bench/results/result_file.h"
#include "bench/results/text.h"

namespace floorline {
namespace {

std::string sweep_text(const Options& options, const Json& document) {
  if (options.json) return to_text(document, 1);
  if (options.format == Format::kCsv) return sweep_csv(document.at("results"));
  if (document.at("results").empty()) return "No points.\n";
  return document.at("kind") == "compare" ? compare_text(document, options.view.depth, stdout_screen())
                                          : bench_text(document, stdout_screen());
}

void check_points(const Json& results) {
  const bool has_none = std::ranges::all_of(results, has_failed);
  for (const Json& result : results) {
    if (has_failed(result) && (has_none || field(result, "too_large") != true))
      fail("{}: {}", describe_point(result), text_at(result, "error"));
    if (field(result, "agrees") != false) continue;
    const std::string layer = text_at(result, "first_differing_layer", "name");
    fail("{}: the outputs disagree{}, so the times are not of the same work.", describe_point(result),
         layer.empty() ? "" : ", first in " + layer);
  }
}

}  // namespace

void deliver_sweep(const Options& options, const Json& document, const std::function<void()>& save) {
  const Json& results = document.at("results");
  const std::string text = sweep_text(options, document);
  const auto show = options.format == Format::kCsv ? print_csv : print;
  try {
    save();
    if (!options.csv_file.empty()) write_file(options.csv_file, sweep_csv(results));
    if (options.grid_csv)
      for (const auto& [file, rows] : grid_csv(results)) write_file(file, rows);
  } catch (const Error&) {
    show(text);  // A full disk is not to cost the results.
    throw;
  }
  show(text);
  check_points(results);
}

}  // namespace floorline
