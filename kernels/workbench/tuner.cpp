#include "kernels/workbench/tuner.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "kernels/workbench/bucket.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

constexpr double kBriefRoundsUs = 60e3;  // So that a transformer's dozen shapes fit in one budget.

// A profiler would slow what is timed, and its report would fill with their launches.
bool is_under_nsight() {
  return std::getenv("NVTX_INJECTION64_PATH") || std::getenv("NSYS_PROFILING_SESSION_ID") ||
         std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR");
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

KernelTimes failures_in(KernelTimes times) {
  std::erase_if(times, [](const auto& entry) { return std::isfinite(entry.second); });
  return times;
}

// Times from another shape, day or machine are comparable only by their ratio to the first kernel's beside them.
void fill_gaps(KernelTimes& known, const KernelTimes& other, const std::string& first) {
  const auto ours = known.find(first);
  const auto theirs = other.find(first);
  if (theirs == other.end()) return known.merge(failures_in(other));
  const bool has_ratio = ours != known.end() && std::isfinite(ours->second) && std::isfinite(theirs->second);
  const double scale = has_ratio ? ours->second / theirs->second : 1;
  for (const auto& [label, us] : other) known.try_emplace(label, scale * us);
}

}  // namespace

Tuning tuning_in_force(Tuning asked, const DeviceInfo& device) {
  if (asked == Tuning::kAuto && device.kind == DeviceKind::kCpu) return Tuning::kCached;
  return (asked == Tuning::kAuto || asked == Tuning::kOn) && is_under_nsight() ? Tuning::kCached : asked;
}

Tuner::Tuner(const Device& device, TuningOptions options, KernelOptions kernel_options, TuningCache::Warn warn)
    : device_(device), options_(std::move(options)), kernel_options_(kernel_options), warn_(std::move(warn)) {
  options_.mode = tuning_in_force(options_.mode, device.info());
}

TuningCache& Tuner::cache() {
  return cache_ ? *cache_ : cache_.emplace(options_.folder, device_, kernel_options_, warn_, options_.tables);
}

KernelTimes Tuner::times_of(const Op& op, std::span<const Kernel> kernels) {
  if (options_.mode == Tuning::kOff) return {};
  if ((options_.mode == Tuning::kOn || options_.mode == Tuning::kAnew) && !device_.info().emulated) {
    const KernelTimes stored = options_.mode == Tuning::kOn ? cache().find(op) : KernelTimes();
    if (!std::ranges::all_of(kernels, [&](const Kernel& kernel) { return stored.contains(kernel.label()); })) {
      announce(op, kernels.size());
      take_times(op, kernels, failures_in(stored), {.clock = options_.clock});
    }
  }
  const KernelTimes times = known_times(op, kernels);
  return times.contains(kernels.front().label()) ? times : KernelTimes();
}

void Tuner::tune_within_budget(std::span<const TuningTask> tasks) {
  std::set<std::string> buckets = budgeted_buckets_;
  std::vector<TuningTask> lacking;
  for (TuningTask task : tasks) {
    std::erase_if(task.kernels, [&](const Kernel& kernel) { return compiles_for_each_shape(task.op, kernel); });
    if (buckets.insert(bucket_of(task.op).name).second && lacks_times(task)) lacking.push_back(task);
  }
  if (lacking.empty()) return;

  options_.on_progress(
      fmt::format("tuning {} for this GPU, once, for up to {} s", counted(lacking.size(), "shape"), kBudgetSeconds));
  const int64_t begin_ns = options_.clock();
  const auto left_us = [&] { return 1e6 * kBudgetSeconds - Span{begin_ns, options_.clock()}.us(); };
  for (const TuningTask& task : lacking) {
    if (&task != &lacking.front() && left_us() <= 0) break;
    const auto [op, kernels] = in_order_of_need(task);
    announce(op, kernels.size());
    try {
      take_times(op, kernels, failures_in(known_times(op, kernels)), {kBriefRoundsUs, left_us(), options_.clock});
    } catch (const KernelCrash&) {
      throw;
    } catch (const Error& error) {  // Such as too little memory for the copies, which the plan itself does without.
      warn_(fmt::format("{} {} is not tuned: {}", name_of(op), shape_text(op), error.what()));
    }
  }
  budgeted_buckets_ = std::move(buckets);
  if (const size_t left = std::ranges::count_if(lacking, [&](const TuningTask& one) { return lacks_times(one); }))
    options_.on_progress(
        fmt::format("tuning stops with {} unfinished, where the next process will go on", counted(left, "shape")));
}

// The CPU's are for the very shape, since only a request tunes there.
KernelTimes Tuner::known_times(const Op& op, std::span<const Kernel> kernels) {
  if (device_.info().kind == DeviceKind::kCpu) return cache().find(op);
  KernelTimes known;
  for (const auto& [stored, is_same_shape] : cache().find_in_bucket(op)) {
    KernelTimes valid;
    for (const Kernel& kernel : kernels)
      if (const auto time = stored.find(kernel.label());
          time != stored.end() && (is_same_shape || carries_over(op, kernel)))
        valid.insert(*time);
    fill_gaps(known, valid, kernels.front().label());
  }
  return known;
}

// What serves only one shape is timed where a bucket was first met, and not at each of its others.
bool Tuner::lacks_times(const TuningTask& task) {
  const KernelTimes known = known_times(task.op, task.kernels);
  const bool was_timed_here = !cache().find(task.op).empty();
  return std::ranges::any_of(task.kernels, [&](const Kernel& kernel) {
    return !known.contains(kernel.label()) && (was_timed_here || carries_over(task.op, kernel));
  });
}

// After the default, those with no time, and of those each variant's best guess before any second one.
TuningTask Tuner::in_order_of_need(TuningTask task) {
  const KernelTimes known = known_times(task.op, task.kernels);
  std::ranges::stable_sort(std::span(task.kernels).subspan(1), {}, [&](const Kernel& kernel) {
    return std::tuple(known.contains(kernel.label()), !carries_over(task.op, kernel), kernel.candidate);
  });
  return task;
}

void Tuner::announce(const Op& op, size_t candidates) const {
  options_.on_progress(fmt::format("tuning {} {}: {}", name_of(op), shape_text(op), counted(candidates, "candidate")));
}

// Those that `times` holds already are not run.
void Tuner::take_times(const Op& op, std::span<const Kernel> kernels, KernelTimes times, const TimeLimits& limits) {
  std::vector<Kernel> tried(kernels.begin(), kernels.end());
  std::erase_if(tried, [&](const Kernel& kernel) { return times.contains(kernel.label()); });
  std::vector<std::optional<double>> measured;
  try {
    measured = time_kernels(op, tried, device_, Cold::kWeights, kernel_options_, limits);
  } catch (const KernelCrash& crash) {
    const std::string label = tried[crash.kernel].label();
    store(op, {{label, INFINITY}});
    throw KernelCrash(fmt::format("variant \"{}\" crashed while {} {} was being tuned: {} Run again: tuning now leaves "
                                  "it out, and --tune off skips tuning.",
                                  label, name_of(op), shape_text(op), crash.what()),
                      crash.kernel);
  }
  options_.on_timed();
  for (size_t i = 0; i < measured.size(); ++i) times[tried[i].label()] = measured[i].value_or(INFINITY);
  store(op, times);
}

void Tuner::store(const Op& op, const KernelTimes& times) {
  try {
    cache().store(op, times);
  } catch (const Error& error) {
    if (options_.mode == Tuning::kAnew) throw;
    if (!std::exchange(has_failed_to_store_, true))
      warn_(fmt::format("the tuning is not cached: {} FLOORLINE_CACHE names another folder.", error.what()));
  }
}

}  // namespace floorline
