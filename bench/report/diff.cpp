#include "bench/report/diff.h"

#include <cmath>

#include "base/error.h"
#include "bench/report/wording.h"
#include "kernels/cpu/bf16_unit.h"

namespace floorline {
namespace {

constexpr double kStandardErrors = 2.58;  // 99%.
constexpr double kClearSpeedUp = 0.85;    // Of the machine. The gauge itself wanders by less.

struct NoisyTime {
  double us = 0;
  double spread_us = 0;  // Half the width of the middle half of its runs.
  double standard_error_us = 0;

  static NoisyTime of(double us, const Summary& runs, int64_t passes = 1) {
    return {passes * us, passes * ((runs.q3 - runs.q1) / 2), passes * us * runs.noise};
  }

  // Steps of one run drift together, so their errors add in full.
  void add(const NoisyTime& other) {
    us += other.us;
    spread_us += other.spread_us;
    standard_error_us += other.standard_error_us;
  }
};

// By how much the machine's own speed, as gauged around each result's runs, may have stretched or shrunk the second's
// times. Both are 1 if that is not known, or if the machines differ.
struct Drift {
  double most = 1, least = 1;

  static Drift between(const Measurement& before, const Measurement& after) {
    Drift drift;
    if (describe_device(before.environment.device) != describe_device(after.environment.device)) return drift;
    for (const auto rate : {&Rates::flops_per_second, &Rates::bytes_per_second}) {
      const std::optional<double> was = member_of(before.machine_speed, rate),
                                  is = member_of(after.machine_speed, rate);
      if (was > 0 && is > 0) drift = {std::max(drift.most, *was / *is), std::min(drift.least, *was / *is)};
    }
    return drift;
  }
};

// Gives the verdicts on the changes in one point's times.
struct Judge {
  double threshold = 0;
  std::string doubt_before, doubt_after;
  Drift drift;

  // A machine drifts between two runs by more than their standard errors, which shrink with every sample. So the two
  // must also be further apart than their spreads.
  TimeChange change(const NoisyTime& before, const NoisyTime& after) const {
    const double noise_us = std::max(before.spread_us + after.spread_us,
                                     kStandardErrors * std::hypot(before.standard_error_us, after.standard_error_us));
    return {before.us, after.us, after.us - before.us, noise_us, verdict(before.us, after.us, noise_us)};
  }

  // Noise only adds time. So it cannot make the second result look good, but it can make the first hide anything.
  const char* verdict(double before_us, double after_us, double noise_us) const {
    const double allowed_us = (1 + threshold) * before_us, change_us = after_us - before_us;
    if (!doubt_before.empty() || (!doubt_after.empty() && after_us > allowed_us)) return kCannotTell;
    if (change_us > noise_us && after_us > allowed_us)
      return after_us > drift.most * allowed_us ? "slower" : kCannotTell;
    if (drift.least < kClearSpeedUp && after_us > drift.least * allowed_us) return kCannotTell;
    if (std::abs(change_us) <= noise_us) return "within the noise";
    if (std::abs(change_us) <= threshold * before_us) return "within the threshold";
    return after_us < drift.least * (1 - threshold) * before_us ? "faster" : "within the noise";
  }

  std::string doubt() const {
    if (doubt_before != doubt_after)
      return doubt_before.empty() ? "the second result " + doubt_after : "the first result " + doubt_before;
    if (!doubt_before.empty()) return "each result " + doubt_before;
    return fmt::format("the machine's own speed moved by {:.0f}% between them",
                       100 * (std::max(drift.most, 1 / drift.least) - 1));
  }
};

struct StepTime : NoisyTime {
  std::string work, op, variant;
};

using StepTimes = std::map<std::string, StepTime>;

StepTimes step_times(const Measurement& point) {
  StepTimes times;
  for (const auto& [phase, pass] : point.phases()) {
    for (const ProfiledStep& step : pass->steps) {
      if (!step.time_us) continue;
      StepTime& time = times[in_phase(step.id, phase)];  // Some share an id.
      // An analysis has its times over the whole recording, and their spread over its steps, as its latency is.
      const double us = !point.analysis  ? *step.time_us
                        : step.spread_us ? step.spread_us->median
                                         : std::max(*step.time_us, step.host_us.value_or(0));
      time.add(NoisyTime::of(us, step.spread_us.value_or(Summary()), pass->passes));
      time = {time, step.work, step.op, step.variant};
    }
  }
  return times;
}

// Where fusion has moved work between steps, their times say nothing by themselves.
std::vector<LayerChange> diff_layers(StepTimes old_steps, StepTimes new_steps, const Judge& judge) {
  for (const auto& [name, step] : old_steps) new_steps.try_emplace(name);
  std::vector<LayerChange> layers;
  for (const auto& [name, step] : new_steps) {
    const StepTime& old_step = old_steps[name];
    layers.push_back({judge.change(old_step, step), name});
    if (step.work != old_step.work)
      layers.back().verdict = step.work.empty() ? "gone" : old_step.work.empty() ? "new" : "other work";
  }
  std::ranges::stable_sort(layers, std::greater(), [](const LayerChange& layer) { return std::abs(layer.change_us); });
  return layers;
}

std::vector<VariantSwap> diff_swaps(const StepTimes& old_steps, const StepTimes& new_steps, const Judge& judge) {
  struct Sum {
    NoisyTime before, after;
    int steps = 0;
  };
  std::map<std::array<std::string, 3>, Sum> sums;
  for (const auto& [name, step] : new_steps) {
    if (!old_steps.contains(name)) continue;
    const StepTime& old_step = old_steps.at(name);
    if (step.work != old_step.work || step.variant == old_step.variant) continue;
    Sum& sum = sums[{step.op, old_step.variant, step.variant}];
    sum.before.add(old_step);
    sum.after.add(step);
    ++sum.steps;
  }
  std::vector<VariantSwap> swaps;
  swaps.reserve(sums.size());
  for (const auto& [names, sum] : sums)
    swaps.push_back({judge.change(sum.before, sum.after), names[0], names[1], names[2], sum.steps});
  return swaps;
}

std::vector<std::string> list_differences(const Measurement& before, const Measurement& after) {
  std::vector<std::string> differences;
  const auto check = [&](std::string_view what, const auto& was, const auto& is) {
    if (was != is) differences.push_back(fmt::format("{} was {}, and is {}", what, was, is));
  };
  if (!before.analysis) check("model", before.model, after.model);
  check("head", before.head, after.head);
  check("dtype", before.dtype, after.dtype);
  for (const std::string name : kSettings)
    if (name != "tune") check(name, before.setting(name), after.setting(name));  // What that changes is in the swaps.
  check("real_tokens", before.real_tokens, after.real_tokens);
  check("the device", describe_device(before.environment.device), describe_device(after.environment.device));
  if (before.dtype == "bf16" && after.dtype == "bf16")
    check("bf16_unit", name_in(cpu::kBf16UnitNames, before.environment.device.bf16_unit),
          name_in(cpu::kBf16UnitNames, after.environment.device.bf16_unit));
  const std::string changes = describe_changes(before.fingerprint, after.fingerprint, before.model == after.model);
  if (!changes.empty()) differences.push_back(changes + " changed");
  return differences;
}

PointChange diff_timed_point(const Measurement& before, const Measurement& after, double threshold) {
  const Latency &was = before.latency_us, &is = after.latency_us;
  const bool is_one_measurement = !was.samples.empty() && was.samples == is.samples;
  const auto judge_by = [&](const auto& doubt_of) {
    return is_one_measurement ? Judge{threshold}
                              : Judge{threshold, doubt_of(before), doubt_of(after), Drift::between(before, after)};
  };
  const Judge of_point = judge_by(doubt_about), of_layers = judge_by(doubt_about_layers);
  PointChange change{of_point.change(NoisyTime::of(was.median, was), NoisyTime::of(is.median, is)), after, true};
  const StepTimes old_steps = step_times(before), new_steps = step_times(after);
  if (!old_steps.empty() && !new_steps.empty()) change.layers = diff_layers(old_steps, new_steps, of_layers);
  change.swaps = diff_swaps(old_steps, new_steps, of_layers);
  change.differences = list_differences(before, after);

  const auto is_or_has_layer = [&](std::string_view verdict) {
    return change.verdict == verdict || (change.layers && std::ranges::any_of(*change.layers, [&](const auto& layer) {
                                           return layer.verdict == verdict && layer.change_us > threshold * was.median;
                                         }));
  };
  change.is_slower = is_or_has_layer("slower");
  if (!change.is_slower && is_or_has_layer(kCannotTell)) change.doubt = of_layers.doubt();
  return change;
}

PointChange diff_point(const Measurement& before, const Measurement* after, double threshold) {
  if (!after) return {{.verdict = "not measured again"}, before};
  const bool had_time = before.latency_us.is_timed();
  if (had_time && after->latency_us.is_timed()) return diff_timed_point(before, *after, threshold);
  PointChange change{{.verdict = had_time ? "no longer runs" : "had no time before"}, *after};
  change.is_slower = had_time;
  change.error = after->error;
  return change;
}

// Two lone results are compared whatever their models and precisions, as that is how one tries a change.
bool is_same_point(const Measurement& a, const Measurement& b, bool are_alone) {
  if (a.analysis && b.analysis)  // Two recordings have other names and process ids.
    return are_alone ||
           (a.analysis->rank == b.analysis->rank && a.environment.device.index == b.environment.device.index);
  return describe_training(a) == describe_training(b) && describe_shape(a) == describe_shape(b) &&
         (are_alone || (a.model == b.model && a.head == b.head && a.dtype == b.dtype));
}

}  // namespace

Diff diff_results(const Result& before, const Result& after, double threshold) {
  const bool are_alone = before.results.size() == 1 && after.results.size() == 1;
  Diff diff{.threshold = threshold, .environment = after.environment};
  std::set<const Measurement*> paired;  // Analyses that nothing tells apart go in order.
  for (const Measurement& old_point : before.results) {
    const auto found = std::ranges::find_if(after.results, [&](const Measurement& point) {
      return is_same_point(old_point, point, are_alone) && (!point.analysis || paired.insert(&point).second);
    });
    diff.results.push_back(diff_point(old_point, found == after.results.end() ? nullptr : &*found, threshold));
  }
  diff.is_slower = std::ranges::any_of(diff.results, &PointChange::is_slower);
  if (!diff.is_slower && std::ranges::none_of(diff.results, &PointChange::is_timed))
    fail(
        "the two have no timed point in common. Measure both with the same model, --dtype, --batch, --seq, "
        "--backward and --dropout.");
  diff.cannot_tell = !diff.is_slower && std::ranges::any_of(diff.results, [](const PointChange& point) {
    return point.doubt.has_value();
  });
  return diff;
}

}  // namespace floorline
