#include <fmt/format.h>

#include "bench/report/format.h"
#include "bench/report/text.h"

namespace floorline {
namespace {

std::string throttling_text(const Conditions& conditions) {
  if (conditions.only_throttled) return "; the GPU was throttled throughout";
  if (conditions.keeps_throttled) return "; the GPU was throttled in most runs, which are kept";
  return conditions.throttled_runs > 0
             ? fmt::format("; {} dropped", format_count(conditions.throttled_runs, "throttled run"))
             : "";
}

}  // namespace

std::string settings_text(const Result& result) {
  const Setup& setup = result.setup;
  return fmt::format("{}, {}, fuse {}, {}kernels {}{}", format_device(setup.device),
                     name_in(kPrecisionNames, setup.precision), name_in(kSwitchNames, setup.fuse),
                     setup.device.kind == DeviceKind::kCuda
                         ? fmt::format("launch {}, ", name_in(kLaunchNames, result.measurement.launch))
                         : "",
                     printable(setup.kernels), setup.overlap_kernels ? ", pdl on" : "");
}

std::string latency_text(const Measurement& measurement) {
  if (!measurement.times) return "latency  not measured: an emulated GPU's times would mean nothing\n";
  const Times& times = *measurement.times;
  const Summary& latency = times.latency;
  const std::string spread = latency.count == 1
                                 ? "1 run"
                                 : fmt::format("median of {}, middle half {} to {}", format_count(latency.count, "run"),
                                               format_duration(latency.q1), format_duration(latency.q3));
  std::string text =
      fmt::format("latency  {}{} ({}{})\n", format_duration(latency.median),
                  times.device ? fmt::format(", {} of it on the GPU", format_duration(times.device->median)) : "",
                  spread, throttling_text(measurement.conditions));
  if (const std::optional<double> backward_us = measurement.backward_us())
    text += fmt::format("passes   {} forward and {} backward, in the probed runs\n",
                        format_duration(*measurement.forward_us()), format_duration(*backward_us));
  if (const PhaseMeasurement* prefill = measurement.find(Stage::kPrefill))
    text += fmt::format("prefill  {} to the first token\n", format_duration(prefill->times->latency.median));
  if (const PhaseMeasurement* decode = measurement.find(Stage::kDecode))
    text += fmt::format(
        "decode   {} for each later one: {:.1f} tokens/s, reading {}\n", format_duration(decode->times->latency.median),
        measurement.sequences * decode->passes_per_second(), format_scaled(decode->bytes_per_second(), "B/s"));
  return text;
}

}  // namespace floorline
