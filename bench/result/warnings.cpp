#include "bench/result/warnings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/format.h"
#include "base/printable.h"

namespace floorline {
namespace {

constexpr const char* kWaited = "had to wait for a processor";
constexpr const char* kUnderFloor = "under the floor";

std::string noise_remark(double cpu_wait_share, bool is_noisy) {
  return cpu_wait_share > kBusyWaitShare ? fmt::format("noisy: it {}", kWaited) : is_noisy ? "noisy" : "";
}

// Their doubts come gravest first.
void add_timing_warnings(const Measurement& point, std::vector<Warning>& warnings) {
  const std::string cause = describe_noise(point), throttling = describe_throttled_runs(point);
  const bool has_waited = point.cpu_wait_share > kBusyWaitShare;
  const bool is_of_a_trace = point.analysis && !point.analysis->profiler;  // Its steps need not do the same work.
  const Warning noise{.brief = noise_remark(point.cpu_wait_share, point.noisy),
                      .sentence = cause.empty() ? "" : "Noisy: " + cause + '.',
                      .doubt = has_waited ? kWaited : "has runs that vary widely"};
  if (has_waited) warnings.push_back(noise);
  if (!throttling.empty())
    warnings.push_back({.brief = throttling,
                        .sentence = "The device was throttled for part of the time.",
                        .doubt = point.only_throttled || point.keeps_throttled_runs ? "was throttled" : ""});
  if (point.comparison && (point.comparison->throttled_rounds > 0 || point.comparison->keeps_throttled_rounds))
    warnings.push_back(
        {.brief = "throttled", .doubt = point.comparison->keeps_throttled_rounds ? "was throttled" : ""});
  if (const int64_t runs = point.latency_us.count; runs > 0 && runs < kLeastRuns)
    warnings.push_back({.doubt = "has only " + format_count(runs, is_of_a_trace ? "step" : "run")});
  if (!has_waited && (point.noisy || (point.latency_us.is_wide() && !is_of_a_trace))) warnings.push_back(noise);
  if (point.latency_us.is_timed() && point.latency_us.median < point.floor_us && !point.analysis)
    warnings.push_back({.brief = kUnderFloor});
}

std::string describe_disagreement(const Comparison& comparison) {
  if (const std::optional<DifferingLayer>& layer = comparison.first_differing_layer)
    return fmt::format("The first layer to disagree is {}, with an error of {} where {:.0e} is allowed.", layer->name,
                       layer->relative_error ? fmt::format("{:.1e}", *layer->relative_error) : "NaN",
                       comparison.error_bound);
  const std::optional<std::string>& why = comparison.why_no_differing_layer;
  return why ? "The outputs disagree, but no layer was found to disagree: " + *why : "The outputs disagree.";
}

void add_comparison_warnings(const Measurement& point, const Comparison& comparison, std::vector<Warning>& warnings) {
  using enum Warning::Subject;
  if (comparison.agrees == false)
    warnings.push_back({kComparison, "outputs disagree", describe_disagreement(comparison)});
  if (comparison.throttled_rounds > 0)
    warnings.push_back(
        {kComparison, "throttled",
         fmt::format("The device was throttled in {}, {}.", format_count(comparison.throttled_rounds, "round"),
                     comparison.keeps_throttled_rounds ? "too many to leave out" : "now left out")});
  if (const Ladder* ladder = point.ladder(); ladder && ladder->unequal_kernels && !ladder->unequal_kernels->empty())
    warnings.push_back(
        {kComparison, "unequal kernels",
         fmt::format("eager and cuda-graph launch different kernels ({}, such as {:.80}), so framework "
                     "overhead includes that difference.",
                     ladder->unequal_kernels->size(), printable(ladder->unequal_kernels->front().name))});
  const bool multiplies_in_bf16 = point.dtype == "bf16" && point.environment.device.bf16_unit != Bf16Unit::kOff;
  if (point.device == "cpu" && point.dtype != "fp32" && !multiplies_in_bf16)
    warnings.push_back(
        {kMethod, "other arithmetic",
         "In 16 bits on this CPU the arithmetic differs: floorline narrows only its weights, and PyTorch "
         "its activations too."});
  if (point.computed_tokens < point.padded_tokens)
    warnings.push_back(
        {kMethod, "padding left out", "floorline leaves the padding out, and so does less work than the baselines."});
  if (std::ranges::any_of(comparison.baselines, &SideResult::noisy))
    warnings.push_back({kMethod, "a noisy baseline",
                        "A noisy side has an interval that reaches over 10% from its ratio, or shared its processors. "
                        "Try more --rounds, or a quieter machine."});
}

}  // namespace

std::vector<Warning> warnings_on(const Measurement& point) {
  using enum Warning::Subject;
  if (point.error) return {{kSide, "not run: " + *point.error, "Not run: " + *point.error}};
  std::vector<Warning> warnings;
  if (point.environment.device.emulated)
    warnings.push_back({.sentence = "The GPU was emulated, so nothing was timed."});
  if (const std::string padding = describe_padding(point); !padding.empty()) warnings.push_back({.brief = padding});
  for (const std::string& variant : point.unused_variants)
    warnings.push_back({kSide, "no step ran " + variant, "No step ran " + variant + '.'});
  add_timing_warnings(point, warnings);
  if (const std::string busy = describe_busy_ceilings(point); !busy.empty())
    warnings.push_back({kMethod, "floors too high", busy});
  if (point.comparison) add_comparison_warnings(point, *point.comparison, warnings);
  return warnings;
}

std::vector<Warning> warnings_on(const SideResult& side, const Measurement& point) {
  if (side.error) return {{.brief = "not run: " + *side.error}};
  std::vector<Warning> warnings;
  if (side.agrees == false) warnings.push_back({.brief = "OUTPUTS DISAGREE"});
  if (side.other_tokens > 0) warnings.push_back({.brief = "chose " + format_count(*side.other_tokens, "other token")});
  if (side.remark) warnings.push_back({.brief = *side.remark});
  if (const std::string noise = noise_remark(side.cpu_wait_share.value_or(0), side.noisy); !noise.empty())
    warnings.push_back({.brief = noise});
  // Only floorline's own side is known to do all the work that its floor counts.
  if (side.latency_us.is_timed() && side.latency_us.median < point.lowest_floor_us())
    warnings.push_back({.brief = kUnderFloor});
  return warnings;
}

std::string doubt_about(const Measurement& point) {
  for (const Warning& warning : warnings_on(point))
    if (!warning.doubt.empty()) return warning.doubt;
  return "";
}

std::string doubt_about_layers(const Measurement& point) {
  return point.comparison && point.comparison->probed_cpu_wait_share > kBusyWaitShare ? kWaited : doubt_about(point);
}

std::string describe_noise(const Measurement& point) {
  if (point.cpu_wait_share > kBusyWaitShare) return std::string(kWaitedForProcessor);
  if (!point.noisy) return "";
  return fmt::format("the middle half of the runs spans over {:.0f}% of their median", 100 * Summary::kWideSpread);
}

std::string describe_throttled_runs(const Measurement& point) {
  if (point.only_throttled) return "the GPU was throttled throughout";
  if (point.keeps_throttled_runs) return "the GPU was throttled in most runs, which are kept";
  return point.throttled_runs > 0 ? format_count(point.throttled_runs, "throttled run") + " dropped" : "";
}

std::string describe_padding(const Measurement& point) {
  if (point.real_tokens >= point.padded_tokens) return "";
  return fmt::format("{} of {} tokens are real", point.real_tokens, point.padded_tokens);
}

std::string describe_busy_ceilings(const Measurement& point) {
  if (!point.environment.ceilings || !point.environment.ceilings->was_busy) return "";
  return "The floors are too high, as the ceilings were measured on a busy machine.";
}

}  // namespace floorline
