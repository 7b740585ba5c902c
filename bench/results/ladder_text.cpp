#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/compare/ladder.h"
#include "bench/report/format.h"
#include "bench/results/folded_layers.h"
#include "bench/results/result_file.h"
#include "bench/results/text.h"

namespace floorline {
namespace {

constexpr int kWaterfallWidth = 28;

std::string repeated(std::string_view glyph, int count) {
  std::string text;
  while (count-- > 0) text += glyph;
  return text;
}

// From one time down to another. A step that climbs is drawn lighter.
std::string bar_between(double from_us, double to_us, double longest_us) {
  const auto column = [&](double us) {
    return static_cast<int>(std::lround(kWaterfallWidth * std::clamp(us / longest_us, 0.0, 1.0)));
  };
  const int left = column(std::min(from_us, to_us)), width = column(std::max(from_us, to_us)) - left;
  if (width == 0) return repeated(" ", std::min(left, kWaterfallWidth - 1)) + "|";
  return repeated(" ", left) + repeated(to_us > from_us ? "░" : "█", width);
}

std::string remarks_on_part(const Json& part, const Json& result) {
  if (part.at("name") == kPartNames[kPadding].key)
    return join_remarks({describe_padding(result), part.at("within_noise") == true ? "within the noise" : ""});
  const bool is_nothing = part.at("low_us") == 0 && part.at("high_us") == 0;
  return join_remarks({part.at("is_estimate") == true ? "estimate" : "",
                       part.at("within_noise") == true ? "within the noise" : "", is_nothing ? "same kernels" : ""});
}

Table waterfall(const Json& result) {
  using enum Table::Align;
  const Json& ladder = result.at("ladder");
  const double eager_us = ladder.at("eager_us");
  double longest_us = eager_us, level_us = eager_us;
  for (const Json& part : ladder.at("parts"))
    longest_us = std::max(longest_us, level_us -= part.at("us").get<double>());

  Table table({{"", kLeft}, {"µs"}, {"share"}, {"interval µs", kRight, 1}, {" ", kLeft, 2}, {"", kLeft}});
  const auto add_rung = [&](const char* name, double us) {
    table.add_row({name, format_us(us), percent_text(us / eager_us), "", bar_between(us, 0, longest_us), ""},
                  Table::Style::kBold);
  };
  add_rung("PyTorch eager", level_us = eager_us);
  const char* lowest_rung = "floorline";
  for (const Json& part : ladder.at("parts")) {
    const std::string key = part.at("name");
    const auto* name = std::ranges::find(kPartNames, key, &PartName::key);
    if (key == kPartNames[kPadding].key) {
      add_rung("floorline, padded", level_us);
      lowest_rung = "floorline, unpadded";
    }
    if (key == kPartNames[kDistanceToFloor].key) add_rung(lowest_rung, level_us);
    const double us = part.at("us"), low = part.at("low_us"), high = part.at("high_us");
    table.add_row({"  " + (name == kPartNames.end() ? printable(key) : std::string(name->words)), format_us(us),
                   percent_text(us / eager_us), low < high ? format_us(low) + " to " + format_us(high) : "",
                   bar_between(level_us, level_us - us, longest_us), remarks_on_part(part, result)});
    level_us -= us;
  }
  return table;
}

Table layers_table(const Json& ladder, std::optional<int> depth) {
  using enum Table::Align;
  Table table({{"layer, in µs", kLeft},
               {"PyTorch"},
               {"ops", kRight, 2},
               {"kernels", kRight, 3},
               {"framework"},
               {"launch"},
               {"kernel diff"},
               {"fusion"},
               {"choice", kRight, 1},
               {"padding"},
               {"floorline"},
               {"distance", kRight, 4},
               {"floor", kRight, 1}});
  for (const FoldedLayer& layer : fold_layers(ladder.at("layers"))) {
    if (depth && layer.depth > *depth) continue;
    const auto us = [&](std::string_view key) {
      const double value = layer.figure(key);
      return std::abs(value) < 0.05 ? "" : format_us(value);
    };
    const auto part = [&](Part which) { return us(kPartNames[which].key); };
    const auto count = [&](std::string_view key) {
      return layer.figure(key) == 0 ? "" : fmt::format("{:.0f}", layer.figure(key));
    };
    table.add_row({repeated("  ", layer.depth - 1) + printable(layer.label), us("pytorch_us"), count("op_calls"),
                   count("kernels"), part(kFramework), part(kLaunch), part(kKernelDifference), part(kMissingFusion),
                   part(kKernelChoice), part(kPadding), layer.is_fused ? "fused" : us("floorline_us"),
                   part(kDistanceToFloor), part(kFloor)},
                  layer.depth == 0 ? Table::Style::kBold : Table::Style::kPlain);
  }
  return table;
}

}  // namespace

std::string ladder_text(const Json& result, std::optional<int> depth, const Screen& screen) {
  const Json& ladder = result.at("ladder");
  const std::string counts = fmt::format(
      "PyTorch makes {} ({} with those inside them), and runs {}. floorline runs {}.\n",
      format_count(ladder.at("op_calls"), "op call"), fmt::group_digits(ladder.at("all_op_calls").get<int64_t>()),
      format_count(ladder.at("kernels"), "kernel"), format_count(ladder.at("floorline_steps"), "step"));
  return waterfall(result).to_text(screen) + '\n' + wrap_lines(counts, screen, 2) +
         (ladder.at("layers").empty() ? "" : '\n' + layers_table(ladder, depth).to_text(screen));
}

}  // namespace floorline
