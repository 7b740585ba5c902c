#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/names.h"
#include "kernels/registry/kernel.h"
#include "kernels/workbench/timing.h"
#include "kernels/workbench/tuning_cache.h"

namespace floorline {

enum class Tuning {
  kOff,
  kCached,
  kAuto,  // Times the buckets that the cache and the shipped table lack, within a budget.
  kOn,    // Times the very shapes that the cache lacks.
  kAnew
};

inline constexpr Names<Tuning, 4> kTuningNames{
    {{"auto", Tuning::kAuto}, {"on", Tuning::kOn}, {"cached", Tuning::kCached}, {"off", Tuning::kOff}}};

// What comes of asking for a mode: kAuto is for GPUs, and under Nsight a plan times nothing.
Tuning tuning_in_force(Tuning asked, const DeviceInfo& device);

struct TuningOptions {
  Tuning mode = Tuning::kOff;
  std::filesystem::path folder;
  std::function<void(const std::string& line)> on_progress = [](const std::string&) {};  // It may throw, to stop.
  std::function<void()> on_timed = [] {};
  std::span<const EmbeddedFile> tables = shipped_tables();
  HostClock clock = now_ns;
};

// An op, and the kernels that are weighed for it, the default first.
struct TuningTask {
  Op op;
  std::vector<Kernel> kernels;
};

// Says how long kernels take as they would run in a model: with activations in cache, and weights not.
class Tuner {
 public:
  static constexpr int kBudgetSeconds = 3;

  Tuner(const Device& device, TuningOptions options, KernelOptions kernel_options, TuningCache::Warn warn);

  // Empty unless the first kernel's is known, since the others are weighed against it. On a GPU they may come from
  // elsewhere in the op's bucket, and are then good only for that.
  KernelTimes times_of(const Op& op, std::span<const Kernel> kernels);

  // If so, times_of() times nothing, and a plan calls tune_within_budget() first.
  bool has_budget() const { return options_.mode == Tuning::kAuto && !device_.info().emulated; }

  // Times what is lacking, in order, until the budget is spent. Each call gets somewhere, however slow the kernels. The
  // buckets that it leaves out wait for another process, so that none costs this one a second budget.
  void tune_within_budget(std::span<const TuningTask> tasks);

  TuningCache& cache();

 private:
  KernelTimes known_times(const Op& op, std::span<const Kernel> kernels);
  bool lacks_times(const TuningTask& task);
  TuningTask in_order_of_need(TuningTask task);
  void announce(const Op& op, size_t candidates) const;
  void take_times(const Op& op, std::span<const Kernel> kernels, KernelTimes times, const TimeLimits& limits);
  void store(const Op& op, const KernelTimes& times);

  const Device& device_;
  TuningOptions options_;
  KernelOptions kernel_options_;
  TuningCache::Warn warn_;
  std::optional<TuningCache> cache_;  // Opened at first need, since asking a GPU's libraries for versions loads them.
  std::set<std::string> budgeted_buckets_;
  bool has_failed_to_store_ = false;
};

}  // namespace floorline
