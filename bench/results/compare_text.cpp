#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bench/compare/series.h"
#include "bench/report/format.h"
#include "bench/report/plain_decoding.h"
#include "bench/results/result_file.h"
#include "bench/results/text.h"
#include "bench/sweep/crossover.h"

namespace floorline {
namespace {

// NaN is null in JSON.
std::string error_text(const Json& side, const char* key) {
  const std::optional<double> error = number_at(side, key);
  if (!error) return field(side, "agrees") == false ? "NaN" : "";
  return *error == 0 ? "0" : fmt::format("{:.1e}", *error);
}

// Only floorline's own side is known to do all the work that its floor counts.
std::optional<double> floor_of_side(const Json& side, const Json& result) {
  return &side == &result ? number_at(result, "floor_us") : lowest_floor_us(result);
}

std::string remarks_on_side(const Json& side, const Json& result) {
  if (has_failed(side)) return "not run: " + printable(text_at(side, "error"));
  const bool is_ours = &side == &result;
  const auto other_tokens = static_cast<int64_t>(number_at(side, "other_tokens").value_or(0));
  return join_remarks({!is_ours && field(side, "agrees") == false ? "OUTPUTS DISAGREE" : "",
                       other_tokens > 0 ? "chose " + format_count(other_tokens, "other token") : "",
                       is_ours ? work_remarks(result) : "", printable(text_at(side, "remark")), noise_remark(side),
                       is_ours && field(side, "throttled_rounds") > 0 ? "throttled" : "",
                       median_us(side) && median_us(side) < floor_of_side(side, result) ? "under the floor" : ""});
}

std::vector<std::string> side_cells(const Json& side, const Json& result) {
  const Json& ratio = field(side, "ratio");
  const std::optional<double> ready_us = median_us(side) ? number_at(side, "compile_us") : std::nullopt;
  const std::optional<double> peak = number_at(side, "peak_bytes");
  const bool is_ours = &side == &result;
  return {is_ours                          ? "floorline"
          : side.at("name") == "floorline" ? "floorline again"
                                           : printable(text_at(side, "name")),
          format_us(median_us(side)),
          format_us(number_at(side, "device_us", "median")),
          text_at(side, "latency_us", "count"),
          ratio.is_null() ? "" : fmt::format("{:.2f}x", ratio.at("value").get<double>()),
          ratio.is_null()
              ? ""
              : fmt::format("{:.2f} to {:.2f}", ratio.at("low").get<double>(), ratio.at("high").get<double>()),
          error_text(side, "relative_error"),
          ready_us ? format_duration(*ready_us) : "",
          peak && field(result, "backward") == true ? format_scaled(*peak, "B") : "",
          text_at(side, "name") == "eager" ? percent_text(overhead_share(result)) : "",
          remarks_on_side(side, result)};
}

Table sides_table(const Json& results, bool names_models) {
  const bool is_sweep = results.size() > 1;
  std::vector<Table::Column> columns = is_sweep ? point_columns() : std::vector<Table::Column>();
  const size_t point_width = columns.size();
  columns.push_back({"", Table::Align::kLeft});
  for (const char* heading :
       {"latency µs", "device µs", "runs", "ratio", "interval", "error", "compile", "peak", "overhead"})
    columns.push_back({heading});
  columns.push_back({"", Table::Align::kLeft});

  Table table(std::move(columns));
  for (const Json& result : results) {
    const auto add = [&](const Json& side) {
      std::vector<std::string> cells =
          is_sweep && &side == &result ? point_cells(result, results) : std::vector<std::string>(point_width);
      if (is_sweep && !names_models) cells.front().clear();
      std::ranges::move(side_cells(side, result), std::back_inserter(cells));
      table.add_row(std::move(cells));
    };
    add(result);
    for (const Json& rung : field(result, "rungs"))
      if (!is_sweep || has_failed(rung) || field(rung, "agrees") == false) add(rung);
    for (const Json& baseline : field(result, "baselines")) add(baseline);
  }
  return table;
}

std::string size_text(const Json& size, const Json& crossover) {
  Json point = size;
  point["head"] = crossover.at("head");
  return describe_shape(point);
}

std::string crossover_text(const Json& crossover) {
  const auto share_at = [&](const char* size) {
    return fmt::format("{} at {}", percent_text(number_at(crossover, size, "share")),
                       size_text(crossover.at(size), crossover));
  };
  const Json& from = crossover.at("from");
  const std::string limit = fmt::format("{:.0f}%", 100 * crossover.at("threshold").get<double>());
  return fmt::format(
      "{}, {}: overhead is {} and {}. {}\n", printable(text_at(crossover, "model")),
      printable(text_at(crossover, "dtype")), share_at("smallest"), share_at("largest"),
      from.is_null() ? "The framework matters at the largest size too."
      : from == crossover.at("smallest")
          ? fmt::format("It is under {} at every size.", limit)
          : fmt::format("The framework stops mattering (under {}) from {}.", limit, size_text(from, crossover)));
}

std::string warnings_on_point(const Json& result) {
  std::string text;
  const auto say = [&](const std::string& what) {
    text += fmt::format("{}: {}\n", describe_point(result), printable(what));
  };
  if (const Json& layer = field(result, "first_differing_layer"); !layer.is_null()) {
    const std::optional<double> error = number_at(layer, "relative_error");
    say(fmt::format("the first layer to disagree is {}, with an error of {} where {:.0e} is allowed.",
                    text_at(layer, "name"), error ? fmt::format("{:.1e}", *error) : "NaN",
                    result.at("error_bound").get<double>()));
  } else if (const std::string why = text_at(result, "why_no_differing_layer"); !why.empty()) {
    say("no layer was found to disagree: " + why);
  }
  if (field(result, "throttled_rounds") > 0)
    say(fmt::format("the device was throttled in {}, {}.", format_count(result.at("throttled_rounds"), "round"),
                    result.at("keeps_throttled_rounds") == true ? "too many to leave out" : "now left out"));
  if (const Json& unequal = field(result, "ladder", "unequal_kernels"); !unequal.empty())
    say(
        fmt::format("eager and cuda-graph launch different kernels ({}, such as {:.80}), so framework overhead "
                    "includes that difference.",
                    unequal.size(), text_at(unequal.front(), "name")));
  return text;
}

// Each is said once, however many points it holds for.
std::string method_text(const Json& results) {
  std::vector<std::string> lines;
  const auto say = [&](const std::string& line) {
    if (std::ranges::count(lines, line) == 0) lines.push_back(line);
  };
  double confidence = 1;
  for (const Json& result : results) confidence = std::min(confidence, number_at(result, "confidence").value_or(1));
  for (const Json& result : results) {
    if (median_us(result))
      say(fmt::format(
          "Medians. A ratio is that side's time over floorline's, with a {:.0f}% interval. Errors are relative, "
          "between a side and floorline.",
          std::floor(100 * confidence + 1e-9)));
    if (confidence < kConfidence)
      say(fmt::format("A sure interval takes at least {} rounds, and so as many runs.", kLeastRoundsForConfidence));
    if (field(result, "environment", "ceilings", "was_busy") == true)
      say("The floor is too high: the machine was busy while its ceilings were measured, so they are not kept.");
    if (const std::string why = text_at(result, "why_no_ladder"); !why.empty()) say("No ladder: " + printable(why));
    if (field(result, "device") == "cpu" && result.at("dtype") != "fp32")
      say("In 16 bits on a CPU the arithmetic differs: floorline narrows only its weights, and PyTorch its activations "
          "too.");
    if (number_at(result, "new_tokens") > 0) say(fmt::format("On every side this is {}.", kPlainDecoding));
    if (field(result, "dropout") == true) say("With dropout each side has its own draws, so outputs are not compared.");
    if (field(result, "computed_tokens") < field(result, "padded_tokens"))
      say("floorline leaves the padding out, and so does less work than the baselines.");
    if (std::ranges::any_of(field(result, "baselines"), [](const Json& side) { return side.at("noisy") == true; }))
      say("A noisy side has an interval that reaches over 10% from its ratio, or shared its processors. Try more "
          "--rounds, or a quieter machine.");
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace

std::string compare_text(const Json& document, std::optional<int> depth, const Screen& screen) {
  const Json& results = document.at("results");
  const bool has_one_model =
      std::ranges::all_of(results, [&](const Json& result) { return result.at("model") == results[0].at("model"); });
  std::string text, findings;
  if (has_one_model)
    text =
        printable(text_at(results[0], "model")) + (results.size() == 1 ? ", " + describe_shape(results[0]) : "") + '\n';
  text += heading_text(results) + sides_table(results, !has_one_model).to_text() + '\n';
  if (results.size() == 1 && !field(results[0], "ladder").is_null())
    text += ladder_text(results[0], depth, screen) + '\n';
  if (results.size() == 1) text += training_text(results[0], depth, screen);

  for (const Json& crossover : field(document, "crossovers")) findings += crossover_text(crossover);
  for (const Json& result : results) findings += warnings_on_point(result);
  return text + wrap_lines(findings + (findings.empty() ? "" : "\n") + method_text(results), screen, 2);
}

}  // namespace floorline
