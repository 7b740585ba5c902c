#include "bench/compare/comparison.h"

#include <algorithm>

#include "bench/compare/agreement.h"
#include "bench/compare/ladder_sides.h"
#include "bench/measure/statistics.h"
#include "bench/report/json_parts.h"
#include "kernels/cpu/control_group.h"

namespace floorline {
namespace {

constexpr double kNoisyInterval = 0.10;  // From the value to the further end, as a share of the value.
constexpr double kShareLoading = 0.35;   // Of the time that a point takes, roughly.
constexpr double kShareInRounds = 0.5;

Rounds time_sides(Contest& contest, const Job& job, const ComparisonOptions& options) {
  RoundOptions rounds = options.rounds;
  rounds.timeout_seconds = contest.timeout_seconds();
  rounds.on_progress = [&](double share, std::string_view doing) {
    job.on_progress(kShareLoading + kShareInRounds * share, doing);
  };
  rounds.was_throttled = [&, group = cpu::ControlGroup(), before = int64_t{0}]() mutable {
    Side& ours = contest.floorline();
    if (!ours.is_in()) throw Error(ours.failure);
    const int64_t throttles = group.times_throttled();
    return std::exchange(before, throttles) != throttles ||
           (options.on_gpu && contest.ask(ours, {{"do", "clocks"}}).at("throttled").get<bool>());
  };
  const auto gauge_machine = [&] { contest.ask(contest.floorline(), {{"do", "gauge"}}); };
  gauge_machine();
  const Rounds taken = take_rounds(contest.sides(), rounds);
  gauge_machine();
  return taken;
}

Json times_of(const Side& side) {
  std::vector<double> samples;
  for (const std::vector<double>& round : side.samples_by_round)
    samples.insert(samples.end(), round.begin(), round.end());
  const Json wait_share = samples.empty() ? Json() : Json(summarize(side.cpu_wait_shares).median);
  return {{"latency_us", samples_json(samples)},
          {"cpu_wait_share", wait_share},
          {"noisy", wait_share > kBusyWaitShare},
          {"round_medians_us", samples.empty() ? Json() : Json(side.times().rounds)},
          {"warmup_runs", side.warmup_runs}};
}

Json side_json(const Side& side, const Side& ours) {
  Json json{{"name", side.name}, {"error", text_or_null(side.failure)}};
  json.update(times_of(side));
  for (const char* key : {"max_abs_error", "relative_error", "agrees", "other_tokens", "device_us", "peak_bytes"})
    json[key] = side.is_in() ? field(side.findings, key) : Json();
  json.update({{"compile_us", field(side.loaded, "compile_us")},
               {"versions", field(side.loaded, "versions")},
               {"remark", field(side.loaded, "remark")},
               {"ratio", nullptr}});
  if (!side.samples_by_round.empty()) {
    const auto [value, low, high] = (side.times() / ours.times()).estimate();
    json["ratio"] = {{"value", value}, {"low", low}, {"high", high}};
    if (std::max(high - value, value - low) > kNoisyInterval * value) json["noisy"] = true;
  }
  return json;
}

// The ladder needs both of PyTorch's rungs.
std::vector<std::string> modes_to_run(const ComparisonOptions& options) {
  std::vector<std::string> modes = options.against;
  if (options.ladder && options.on_gpu && std::ranges::count(modes, "eager") > std::ranges::count(modes, "cuda-graph"))
    modes.emplace_back("cuda-graph");
  return modes;
}

class Comparison {
 public:
  Comparison(const Job& job, const ComparisonOptions& options) : job_(job), options_(options), contest_(job, options) {}

  Json run() {
    load_sides();
    const Rounds rounds = options_.is_emulated ? Rounds{} : time_sides(contest_, job_, options_);
    if (options_.on_gpu && !options_.is_emulated) time_on_device();

    job_.on_progress(kShareLoading + kShareInRounds, "profiling");
    Json result = contest_.profile(contest_.floorline()).at("result");
    result["probed_cpu_wait_share"] = field(result, "cpu_wait_share");
    result.update(times_of(contest_.floorline()));
    result.update({{"compile_us", contest_.floorline().loaded.at("compile_us")},
                   {"rounds", rounds.count},
                   {"confidence", rounds.count > 0 ? Json(confidence_of(rounds.count)) : Json()},
                   {"throttled_rounds", rounds.throttled},
                   {"keeps_throttled_rounds", rounds.keeps_throttled}});
    add_ladder(result);
    if (options_.backward) measure_memory();
    if (options_.trace_folder) write_traces();
    add_sides(result);
    add_agreement(result);
    return result;
  }

 private:
  Side* find(std::string_view mode) {
    const auto found = std::ranges::find(baselines_, mode, &Side::name);
    return found == baselines_.end() ? nullptr : *found;
  }

  void load_sides() {
    const std::vector<std::string> modes = modes_to_run(options_);
    for (const std::string& mode : modes) {
      job_.on_progress(kShareLoading * baselines_.size() / modes.size(), "preparing " + mode);
      baselines_.push_back(&contest_.add_baseline(mode));
    }
    if (Side* eager = find("eager"); options_.ladder && eager && eager->is_in())
      ladder_.emplace(contest_, *eager, options_.on_gpu ? find("cuda-graph") : nullptr);
  }

  // ONNX Runtime has a stream of its own, which PyTorch's events do not see.
  void time_on_device() {
    for (Side* side : baselines_) {
      if (side->name == "floorline" || side->name.starts_with("onnxruntime")) continue;
      side->attempt([&] {
        const Json timed = contest_.ask(*side, {{"do", "time_on_device"}, {"runs", side->samples_by_round[0].size()}});
        side->findings["device_us"] = summary_json(summarize(timed.at("samples")));
      });
    }
  }

  void measure_memory() {
    for (Side* side : baselines_)
      side->attempt([&] { side->findings["peak_bytes"] = contest_.ask(*side, {{"do", "memory"}}).at("peak_bytes"); });
  }

  void add_ladder(Json& result) {
    result.update({{"ladder", nullptr}, {"why_no_ladder", nullptr}});
    try {
      if (!options_.ladder) fail("--ladder is off.");
      if (options_.is_emulated) fail("an emulated GPU has no times.");
      if (!ladder_) fail("it needs a time for eager.");
      result["ladder"] = ladder_->measure();
    } catch (const Error& error) {
      result["why_no_ladder"] = error.what();
    }
  }

  void write_traces() {
    job_.on_progress(1, "tracing");
    contest_.ask(contest_.floorline(), {{"do", "trace"}, {"folder", *options_.trace_folder / "floorline"}});
    for (Side* side : baselines_)
      if (side->name != "floorline")
        side->attempt([&] { contest_.ask(*side, {{"do", "trace"}, {"folder", *options_.trace_folder / side->name}}); });
  }

  void add_sides(Json& result) {
    result.update({{"baselines", Json::array()}, {"rungs", Json::array()}});
    for (const Side* side : baselines_) result["baselines"].push_back(side_json(*side, contest_.floorline()));
    if (!ladder_) return;
    for (const Side* side : ladder_->floorline_rungs())
      result["rungs"].push_back(side_json(*side, contest_.floorline()));
  }

  // floorline's own error is that between it and the first baseline to have one.
  void add_agreement(Json& result) {
    const auto first = std::ranges::find_if(
        baselines_, [](const Side* side) { return side->is_in() && side->findings.contains("agrees"); });
    const Json findings = first == baselines_.end() ? Json() : (*first)->findings;
    const bool agrees = std::ranges::none_of(
        contest_.sides(), [](const Side* side) { return side->is_in() && field(side->findings, "agrees") == false; });
    result.update({{"max_abs_error", field(findings, "max_abs_error")},
                   {"relative_error", field(findings, "relative_error")},
                   {"error_bound", error_bound(job_.precision, options_.backward)},
                   {"agrees", agrees ? field(findings, "agrees") : Json(false)},
                   {"first_differing_layer", nullptr},
                   {"why_no_differing_layer", nullptr}});
    if (agrees || !options_.python) return;
    job_.on_progress(1, "looking for the first layer that differs");
    try {
      result["first_differing_layer"] = contest_.first_differing_layer();
      if (result["first_differing_layer"].is_null()) fail("in a forward pass, every module's output is eager's.");
    } catch (const Error& error) {
      result["why_no_differing_layer"] = error.what();
    }
  }

  const Job& job_;
  const ComparisonOptions& options_;
  Contest contest_;
  std::vector<Side*> baselines_;
  std::optional<LadderSides> ladder_;
};

}  // namespace

Json compare_point(const Job& job, const ComparisonOptions& options) { return Comparison(job, options).run(); }

}  // namespace floorline
