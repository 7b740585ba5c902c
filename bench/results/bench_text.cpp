#include <fmt/ranges.h>

#include <algorithm>

#include "bench/measure/cpu_wait.h"
#include "bench/report/format.h"
#include "bench/report/json_parts.h"
#include "bench/report/plain_decoding.h"
#include "bench/results/result_file.h"
#include "bench/results/text.h"

namespace floorline {
namespace {

template <typename Describe>
bool varies(const Json& results, const Describe& describe) {
  return std::ranges::any_of(results, [&](const Json& result) { return describe(result) != describe(results[0]); });
}

std::string dtype_of(const Json& result) { return text_at(result, "dtype"); }

std::string throttling_remark(const Json& result) {
  if (result.at("only_throttled") == true) return "the GPU was throttled throughout";
  if (field(result, "keeps_throttled_runs") == true) return "the GPU was throttled in most runs, which are kept";
  const int throttled = result.at("throttled_runs");
  return throttled > 0 ? format_count(throttled, "throttled run") + " dropped" : "";
}

std::string remarks_on_timing(const Json& result) {
  if (has_failed(result)) return "not run: " + printable(text_at(result, "error"));
  const std::optional<double> us = median_us(result);
  if (!us) return "";
  return join_remarks({work_remarks(result), noise_remark(result),
                       us < number_at(result, "floor_us") ? "under the floor" : "", throttling_remark(result)});
}

std::vector<std::string> timing_cells(const Json& result) {
  const std::optional<double> rate = number_at(result, "tokens_per_second"), peak = number_at(result, "peak_bytes");
  const std::optional<double> reading = number_at(result, "decode", "bytes_per_second");
  const std::optional<double> bandwidth = number_at(result, "environment", "ceilings", "bytes_per_second");
  return {format_us(median_us(result)),
          percent_text(number_at(result, "latency_us", "noise")),
          text_at(result, "latency_us", "count"),
          format_us(number_at(result, "device_us", "median")),
          format_us(number_at(result, "forward_us")),
          format_us(number_at(result, "backward_us")),
          format_us(number_at(result, "floor_us")),
          format_us(number_at(result, "time_to_first_token_us")),
          rate ? fmt::format("{:.1f}", *rate) : "",
          reading && bandwidth ? fmt::format("{:.0f}%", 100 * *reading / *bandwidth) : "",
          peak ? format_scaled(*peak, "B") : "",
          remarks_on_timing(result)};
}

std::string ceilings_of_point(const Json& result) {
  const std::optional<Ceilings> ceilings = ceilings_from(field(result, "environment", "ceilings"));
  return ceilings ? format_ceilings(*ceilings) : "";
}

}  // namespace

std::string percent_text(std::optional<double> share) { return share ? fmt::format("{:.1f}%", 100 * *share) : ""; }

std::string work_remarks(const Json& result) {
  std::vector<std::string> remarks{describe_padding(result)};
  for (const Json& variant : field(result, "unused_variants"))
    remarks.push_back("no step ran " + printable(variant.get<std::string>()));
  return join_remarks(remarks);
}

std::string noise_remark(const Json& side) {
  if (field(side, "cpu_wait_share") > kBusyWaitShare) return "noisy: it had to wait for a processor";
  return field(side, "noisy") == true ? "noisy" : "";
}

std::string join_remarks(const std::vector<std::string>& remarks) {
  std::vector<std::string> said = remarks;
  std::erase(said, "");
  return fmt::to_string(fmt::join(said, "; "));
}

// What all points have in common. The rest is in their rows.
std::string heading_text(const Json& results) {
  std::vector<std::string> words;
  if (const std::string label = text_at(results[0], "label"); !label.empty()) words.push_back(label);
  if (!varies(results, describe_device)) words.push_back(describe_device(results[0]));
  if (!varies(results, dtype_of)) words.push_back(dtype_of(results[0]));
  if (const auto done = std::ranges::find_if_not(results, has_failed); done != results.end()) {
    words.push_back("fuse " + text_at(*done, "fuse"));
    if (done->at("device") == "cuda") words.push_back("launch " + text_at(*done, "launch"));
    words.push_back("kernels " + text_at(*done, "kernels"));
    if (field(*done, "pdl") == "on") words.emplace_back("pdl on");
  }
  return printable(fmt::to_string(fmt::join(words, ", "))) + describe_training(results[0]) + "\n\n";
}

std::vector<Table::Column> point_columns() {
  using enum Table::Align;
  return {{"model", kLeft}, {"device", kLeft}, {"dtype", kLeft}, {"batch"}, {"seq"}, {"new"}};
}

std::vector<std::string> point_cells(const Json& result, const Json& results) {
  return {printable(text_at(result, "model")),
          varies(results, describe_device) ? describe_device(result) : "",
          varies(results, dtype_of) ? printable(dtype_of(result)) : "",
          text_at(result, "batch"),
          is_of_images(result) ? "" : text_at(result, "seq"),
          printable(text_at(result, "new_tokens"))};
}

std::string bench_text(const Json& document, const Screen& screen) {
  const Json& results = document.at("results");
  std::vector<Table::Column> columns = point_columns();
  for (const char* heading : {"latency µs", "noise", "runs", "device µs", "forward µs", "backward µs", "floor µs",
                              "first token µs", "tokens/s", "bandwidth", "peak"})
    columns.push_back({heading});
  columns.push_back({"", Table::Align::kLeft});
  Table table(std::move(columns));
  for (const Json& result : results) {
    std::vector<std::string> cells = point_cells(result, results);
    std::ranges::move(timing_cells(result), std::back_inserter(cells));
    table.add_row(std::move(cells));
  }

  std::string text = heading_text(results) + table.to_text() + '\n' +
                     (results.size() == 1 ? training_text(results[0], std::nullopt, screen) : "");
  if (std::ranges::any_of(results, [](const Json& result) { return number_at(result, "new_tokens") > 0; }))
    text += fmt::format("This is {}.\n", kPlainDecoding);
  if (field(document, "environment", "emulated") == true)
    return text + "latency  not measured: an emulated GPU's times would mean nothing\n";
  return text + fmt::format(
                    "Medians. Floors are at {}.\nCaches hot; tokenizing and copies to and from the device are not "
                    "counted.\n",
                    varies(results, ceilings_of_point) ? "each point's own measured ceilings"
                                                       : "the measured " + ceilings_of_point(results[0]));
}

}  // namespace floorline
