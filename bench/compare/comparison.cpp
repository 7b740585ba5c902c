#include "base/error.h"
#include "bench/compare/agreement.h"
#include "bench/compare/ladder_sides.h"
#include "bench/compare/rounds.h"
#include "bench/compare/sides.h"
#include "bench/result/json.h"
#include "kernels/cpu/control_group.h"

namespace floorline {
namespace {

constexpr double kNoisyInterval = 0.10;  // From the value to the further end, as a share of the value.
constexpr double kShareLoading = 0.35;   // Of the time that a point takes, roughly.
constexpr double kShareInRounds = 0.5;

SideResult result_of(const Side& side, const Side* ours) {
  SideResult result = side;
  result.compile_us = side.ready.compile_us;
  result.versions = side.ready.versions;
  result.remark = side.ready.remark;
  if (side.samples_by_round.empty()) return result;
  std::vector<double> samples;
  for (const std::vector<double>& round : side.samples_by_round)
    samples.insert(samples.end(), round.begin(), round.end());
  result.latency_us = Latency::of(samples);
  result.round_medians_us = side.times().rounds;
  result.cpu_wait_share = summarize(side.cpu_wait_shares).median;
  result.noisy = result.cpu_wait_share > kBusyWaitShare;
  if (!ours) return result;
  const auto [value, low, high] = result.ratio.emplace((side.times() / ours->times()).estimate());
  result.noisy |= std::max(high - value, value - low) > kNoisyInterval * value;
  return result;
}

class PointComparison {
 public:
  explicit PointComparison(const Job& job) : job_(job), asked_(job.request.baselines), sides_(job) {}

  Measurement run() {
    load_sides();
    if (!job_.is_emulated()) time_sides();
    if (job_.on_gpu() && !job_.is_emulated()) time_on_device();
    job_.on_progress(kShareLoading + kShareInRounds, "profiling");
    auto measurement = read_as<Measurement>(sides_.profile(sides_.floorline()));
    take_times_of_rounds(measurement);
    add_ladder();
    if (job_.request.trains()) measure_memory();
    if (job_.request.tracing.folder) write_traces(*job_.request.tracing.folder);
    for (const Side* side : baselines_) found_.baselines.push_back(result_of(*side, &sides_.floorline()));
    if (ladder_)
      for (const Side* side : ladder_->floorline_rungs()) found_.rungs.push_back(result_of(*side, &sides_.floorline()));
    add_agreement();
    measurement.comparison = std::move(found_);
    return measurement;
  }

 private:
  Side* find(std::string_view mode) {
    const auto found = std::ranges::find(baselines_, mode, &Side::name);
    return found == baselines_.end() ? nullptr : *found;
  }

  void load_sides() {
    std::vector<std::string> modes = asked_.against;
    if (asked_.ladder && job_.on_gpu() && std::ranges::count(modes, "eager") > std::ranges::count(modes, "cuda-graph"))
      modes.emplace_back("cuda-graph");  // The ladder needs both of PyTorch's rungs.
    for (const std::string& mode : modes) {
      job_.on_progress(kShareLoading * baselines_.size() / modes.size(), "preparing " + mode);
      baselines_.push_back(&sides_.add_baseline(mode));
    }
    if (Side* eager = find("eager"); asked_.ladder && eager && !eager->error)
      ladder_.emplace(sides_, *eager, job_.on_gpu() ? find("cuda-graph") : nullptr);
  }

  void time_sides() {
    const Side& ours = sides_.floorline();
    const auto was_throttled = [&, group = cpu::ControlGroup(), before = int64_t{0}]() mutable {
      if (ours.error) throw Error(*ours.error, ours.error_kind);
      const int64_t throttles = group.times_throttled();
      return std::exchange(before, throttles) != throttles ||
             (job_.on_gpu() && sides_.ask(ours, {{"do", "clocks"}}).at("throttled").get<bool>());
    };
    const auto on_progress = [&](double share, std::string_view doing) {
      job_.on_progress(kShareLoading + kShareInRounds * share, doing);
    };
    sides_.ask(ours, {{"do", "gauge"}});
    const Samples rounds =
        take_rounds(sides_.all(), {asked_.rounds, job_.request.timing.runs, job_.request.timing.warmup,
                                   job_.timeout_seconds(), was_throttled, on_progress});
    sides_.ask(ours, {{"do", "gauge"}});
    found_.rounds = std::ssize(rounds.kept);
    found_.confidence = confidence_of(rounds.kept.size());
    found_.throttled_rounds = rounds.throttled_runs;
    found_.keeps_throttled_rounds = rounds.keeps_throttled;
  }

  // The latency is that of the rounds. The other times stay those of the profile.
  void take_times_of_rounds(Measurement& measurement) {
    SideResult ours = result_of(sides_.floorline(), nullptr);
    found_.compile_us = ours.compile_us;
    if (job_.is_emulated()) return;
    found_.round_medians_us = std::move(ours.round_medians_us);
    found_.probed_cpu_wait_share = std::exchange(measurement.cpu_wait_share, *ours.cpu_wait_share);
    measurement.latency_us = std::move(ours.latency_us);
    measurement.noisy = ours.noisy;
    measurement.warmup_runs = ours.warmup_runs;
  }

  // ONNX Runtime has a stream of its own, which PyTorch's events do not see.
  void time_on_device() {
    for (Side* side : baselines_) {
      if (side->name == "floorline" || side->name.starts_with("onnxruntime")) continue;
      side->attempt([&] {
        const size_t runs = side->samples_by_round[0].size();
        side->device_us = summarize(sides_.ask(*side, {{"do", "time_on_device"}, {"runs", runs}}).at("samples"));
      });
    }
  }

  void measure_memory() {
    for (Side* side : baselines_)
      side->attempt([&] { read_into(sides_.ask(*side, {{"do", "memory"}}).at("peak_bytes"), side->peak_bytes); });
  }

  void add_ladder() {
    try {
      if (!asked_.ladder) fail("--ladder is off.");
      if (job_.is_emulated()) fail("an emulated GPU has no times.");
      if (!ladder_) fail("it needs a time for eager.");
      found_.ladder = ladder_->measure();
    } catch (const Error& error) {
      found_.why_no_ladder = error.what();
    }
  }

  void write_traces(const std::filesystem::path& folder) {
    job_.on_progress(1, "tracing");
    const auto trace = [&](const Side& side) { sides_.ask(side, {{"do", "trace"}, {"folder", folder / side.name}}); };
    trace(sides_.floorline());
    for (Side* side : baselines_)
      if (side->name != "floorline") side->attempt([&] { trace(*side); });
  }

  void add_agreement() {
    const auto first = std::ranges::find_if(baselines_, [](const Side* side) { return side->agrees.has_value(); });
    if (first != baselines_.end()) static_cast<Agreement&>(found_) = **first;
    found_.error_bound = error_bound(job_.request.precision(), job_.request.trains());
    if (std::ranges::none_of(sides_.all(), [](const Side* side) { return side->agrees == false; })) return;
    found_.agrees = false;
    if (!job_.python) return;
    job_.on_progress(1, "looking for the first layer that differs");
    try {
      found_.first_differing_layer = sides_.first_differing_layer();
      if (!found_.first_differing_layer) fail("in a forward pass, every module's output is eager's.");
    } catch (const Error& error) {
      found_.why_no_differing_layer = error.what();
    }
  }

  const Job& job_;
  const Baselines& asked_;
  Sides sides_;
  std::vector<Side*> baselines_;
  std::optional<LadderSides> ladder_;
  Comparison found_;
};

}  // namespace

Measurement compare_point(const Job& job) { return PointComparison(job).run(); }

}  // namespace floorline
