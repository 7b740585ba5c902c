#include "bench/results/diff.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "base/error.h"
#include "bench/report/json.h"
#include "bench/results/doubt.h"
#include "bench/results/result_file.h"

namespace floorline {
namespace {

constexpr double kStandardErrors = 2.58;  // 99%.
constexpr double kClearSpeedUp = 0.85;    // Of the machine. The gauge itself wanders by less.

struct Timed {
  double us = 0;
  double spread_us = 0;  // Half the width of the middle half of its runs.
  double standard_error_us = 0;
  std::string work, op, variant;

  static Timed of(double us, const Json& summary, int passes = 1) {
    const double spread_us = (number_at(summary, "q3").value_or(0) - number_at(summary, "q1").value_or(0)) / 2;
    return {passes * us, passes * spread_us, passes * us * number_at(summary, "noise").value_or(0)};
  }

  // Steps of one run drift together, so their errors add in full.
  void add(const Timed& other) {
    us += other.us;
    spread_us += other.spread_us;
    standard_error_us += other.standard_error_us;
  }
};

// The verdict on a change in one point's times.
struct Judge {
  double threshold = 0;
  std::string doubt_before, doubt_after;
  Drift drift;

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
    if (doubt_before == doubt_after) return doubt_before.empty() ? drift.text() : "each result " + doubt_before;
    return doubt_before.empty() ? "the second result " + doubt_after : "the first result " + doubt_before;
  }
};

// A machine drifts between two runs by more than their standard errors, which shrink with every sample. So the two
// must also be further apart than their spreads.
Json change_json(const Timed& before, const Timed& after, const Judge& judge) {
  const double change_us = after.us - before.us;
  const double noise_us = std::max(before.spread_us + after.spread_us,
                                   kStandardErrors * std::hypot(before.standard_error_us, after.standard_error_us));
  return {{"before_us", before.us},
          {"after_us", after.us},
          {"change_us", change_us},
          {"noise_us", noise_us},
          {"verdict", judge.verdict(before.us, after.us, noise_us)}};
}

using Steps = std::map<std::string, Timed>;

Steps steps_of(const Json& result) {
  Steps steps;
  for (const std::string phase : {"", "prefill", "decode"}) {
    const Json& pass = phase.empty() ? result : field(result, phase);
    for (const Json& step : field(pass, "steps")) {
      if (step.at("time_us").is_null()) continue;
      Timed& timed = steps[text_at(step, "id") + (phase.empty() ? "" : " (" + phase + ')')];
      timed.add(Timed::of(step.at("time_us"), step.at("spread_us"), pass.value("passes", 1)));  // Some share an id.
      timed.work = step.at("work");
      timed.op = text_at(step, "op");
      timed.variant = text_at(step, "variant");
    }
  }
  return steps;
}

// Largest change first. Where fusion has moved work between steps, their times say nothing by themselves.
Json diff_layers(Steps old_steps, Steps new_steps, const Judge& judge) {
  if (old_steps.empty() || new_steps.empty()) return {};
  for (const auto& [name, step] : old_steps) new_steps.try_emplace(name);
  std::vector<Json> layers;
  for (const auto& [name, step] : new_steps) {
    const Timed& old_step = old_steps[name];
    Json& layer = layers.emplace_back(Json{{"name", name}});
    layer.update(change_json(old_step, step, judge));
    if (step.work != old_step.work)
      layer["verdict"] = step.work.empty() ? "gone" : old_step.work.empty() ? "new" : "other work";
  }
  std::ranges::stable_sort(layers, std::greater(),
                           [](const Json& layer) { return std::abs(layer.at("change_us").get<double>()); });
  return layers;
}

// What each exchange of one variant for another gained, over all the steps that made it.
Json diff_swaps(const Steps& old_steps, const Steps& new_steps, const Judge& judge) {
  struct Sum {
    Timed before, after;
    int steps = 0;
  };
  std::map<std::array<std::string, 3>, Sum> sums;
  for (const auto& [name, step] : new_steps) {
    if (!old_steps.contains(name)) continue;
    const Timed& old_step = old_steps.at(name);
    if (step.work != old_step.work || step.variant == old_step.variant) continue;
    Sum& sum = sums[{step.op, old_step.variant, step.variant}];
    sum.before.add(old_step);
    sum.after.add(step);
    ++sum.steps;
  }
  Json swaps = Json::array();
  for (const auto& [names, sum] : sums) {
    Json swap{{"op", names[0]}, {"from", names[1]}, {"to", names[2]}, {"steps", sum.steps}};
    swap.update(change_json(sum.before, sum.after, judge));
    swaps.push_back(std::move(swap));
  }
  return swaps;
}

Json names_of_point(const Json& result) {
  Json names;
  for (const char* key : {"model", "head", "dtype", "batch", "seq", "new_tokens"}) names[key] = field(result, key);
  return names;
}

Json list_differences(const Json& before, const Json& after) {
  Json differences = Json::array();
  for (const char* key : {"model", "head", "dtype", "fuse", "launch", "kernels", "pdl", "padding", "real_tokens"})
    if (field(before, key) != field(after, key))
      differences.push_back(fmt::format("{} was {}, and is {}", key, text_at(before, key), text_at(after, key)));
  if (describe_device(before) != describe_device(after))
    differences.push_back(fmt::format("the device was {}, and is {}", describe_device(before), describe_device(after)));
  const std::string changes = describe_changes(field(before, "fingerprint"), field(after, "fingerprint"),
                                               before.at("model") == after.at("model"));
  if (!changes.empty()) differences.push_back(changes + " changed");
  return differences;
}

Json diff_timed_point(const Json& before, const Json& after, double threshold) {
  const bool is_one_measurement = field(before, "latency_us").contains("samples") &&
                                  field(before, "latency_us", "samples") == field(after, "latency_us", "samples");
  const auto judge_by = [&](const auto& doubt_of) {
    return is_one_measurement ? Judge{threshold}
                              : Judge{threshold, doubt_of(before), doubt_of(after), Drift::between(before, after)};
  };
  const Judge of_point = judge_by(doubt_about), of_layers = judge_by(doubt_about_layers);
  const Timed old_time = Timed::of(*median_us(before), before.at("latency_us"));
  Json point = change_json(old_time, Timed::of(*median_us(after), after.at("latency_us")), of_point);
  const Steps old_steps = steps_of(before), new_steps = steps_of(after);
  const Json layers = diff_layers(old_steps, new_steps, of_layers);
  const auto is_or_has_layer = [&](std::string_view verdict) {
    return point.at("verdict") == verdict || std::ranges::any_of(layers, [&](const Json& layer) {
             return layer.at("verdict") == verdict && layer.at("change_us") > threshold * old_time.us;
           });
  };
  const bool is_slower = is_or_has_layer("slower"), is_in_doubt = !is_slower && is_or_has_layer(kCannotTell);
  point.update({{"is_slower", is_slower},
                {"doubt", is_in_doubt ? Json(of_layers.doubt()) : Json()},
                {"differences", list_differences(before, after)},
                {"swaps", diff_swaps(old_steps, new_steps, of_layers)},
                {"layers", layers}});
  return point;
}

Json diff_point(const Json& before, const Json* after, double threshold) {
  Json point = names_of_point(after ? *after : before);
  const bool had_time = median_us(before).has_value();
  if (after && had_time && median_us(*after)) {
    point.update(diff_timed_point(before, *after, threshold));
  } else {
    point.update({{"verdict", !after     ? "not measured again"
                              : had_time ? "no longer runs"
                                         : "had no time before"},
                  {"is_slower", after && had_time},
                  {"doubt", nullptr},
                  {"error", after ? field(*after, "error") : Json()}});
  }
  return point;
}

// Two lone results are compared whatever their models and precisions, as that is how one tries a change.
bool is_same_point(const Json& a, const Json& b, bool are_alone) {
  return describe_training(a) == describe_training(b) &&
         (are_alone ? describe_shape(a) == describe_shape(b) : names_of_point(a) == names_of_point(b));
}

}  // namespace

Json diff_results(const Json& before, const Json& after, double threshold) {
  const Json &old_results = before.at("results"), &new_results = after.at("results");
  const bool are_alone = old_results.size() == 1 && new_results.size() == 1;
  Json points = Json::array();
  for (const Json& old_result : old_results) {
    const auto found = std::ranges::find_if(
        new_results, [&](const Json& result) { return is_same_point(old_result, result, are_alone); });
    points.push_back(diff_point(old_result, found == new_results.end() ? nullptr : &*found, threshold));
  }
  const bool is_slower = std::ranges::any_of(points, [](const Json& point) { return point.at("is_slower") == true; });
  if (!is_slower && std::ranges::none_of(points, [](const Json& point) { return point.contains("change_us"); }))
    fail(
        "the two have no timed point in common. Measure both with the same model, --dtype, --batch, --seq, "
        "--backward and --dropout.");
  const bool has_doubt = std::ranges::any_of(points, [](const Json& point) { return !point.at("doubt").is_null(); });
  return {{"schema", kResultSchema},     {"kind", "diff"},         {"environment", after.at("environment")},
          {"threshold", threshold},      {"is_slower", is_slower}, {"cannot_tell", has_doubt && !is_slower},
          {"results", std::move(points)}};
}

}  // namespace floorline
