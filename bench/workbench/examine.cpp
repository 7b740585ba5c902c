#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "bench/workbench/findings.h"
#include "kernels/workbench/harness.h"
#include "kernels/workbench/repeated_calls.h"
#include "kernels/workbench/timing.h"

namespace floorline {
namespace {

constexpr std::string_view kUntimed = "it failed while it was being timed";

// A fault on a GPU may leave it unusable for the rest of the process. Then this throws, before another kernel is
// blamed.
void require_usable(const Device& device, const std::optional<std::string>& fault) {
  if (!fault) return;
  try {
    device.make_stream()->synchronize();
  } catch (const Error&) {
    throw Error(*fault);
  }
}

std::vector<KernelFindings*> sound_kernels(ShapeFindings& shape) {
  std::vector<KernelFindings*> sound;
  for (KernelFindings& found : shape.kernels)
    if (found.need.empty() && !found.has_fault()) sound.push_back(&found);
  return sound;
}

void check_kernels(ShapeFindings& shape, ReferenceCheck& reference_check, const Device& device, KernelOptions options) {
  for (KernelFindings* found : sound_kernels(shape)) {
    const Kernel& kernel = found->kernel;
    found->verdict = kernel.origin == Origin::kPlugin ? check_repeated_calls(shape.op, kernel, device, options)
                                                      : reference_check.run(kernel, device, options);
    require_usable(device, found->verdict->fault);
  }
}

void bench_kernels(ShapeFindings& shape, ReferenceCheck& reference_check, const Device& device, KernelOptions options) {
  const std::vector<KernelFindings*> sound = sound_kernels(shape);
  std::vector<Kernel> kernels;
  kernels.reserve(sound.size());
  for (const KernelFindings* found : sound) kernels.push_back(found->kernel);
  const auto hot = time_kernels(shape.op, kernels, device, Cold::kNothing, options);
  const auto cold = time_kernels(shape.op, kernels, device, Cold::kEverything, options);
  for (size_t i = 0; i < sound.size(); ++i) {
    std::optional<std::string>& fault = sound[i]->verdict->fault;
    const bool is_plugin = kernels[i].origin == Origin::kPlugin;
    fault = is_plugin ? find_fault_after_use(shape.op, kernels[i], device, options)
                      : reference_check.run(kernels[i], device, options).fault;
    if (is_plugin && !fault && !hot[i]) fault = kUntimed;
    require_usable(device, fault);
    if (fault) {
      sound[i]->verdict->error.reset();
      continue;
    }
    sound[i]->hot_us = hot[i];
    sound[i]->cold_us = cold[i];
  }
}

// Only CUPTI can tell a library's registers and shared memory, so without it there are none.
std::unique_ptr<ActivityRecorder> recorder_if_any(const Device& device) {
  try {
    return device.record_activity();
  } catch (const Error&) {
    return nullptr;
  }
}

// A bad record costs only that kernel's figures.
std::optional<KernelLaunch> longest_launch(ActivityRecorder& recorder) {
  try {
    const std::vector<Activity> activities = recorder.take();
    const auto longest =
        std::ranges::max_element(activities, {}, [](const Activity& one) { return one.kernel ? one.span.us() : -1; });
    return longest == activities.end() ? std::nullopt : longest->kernel;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void record_launches(ShapeFindings& shape, ActivityRecorder& recorder, const Device& device) {
  constexpr int64_t kBlockElements = 1 << 20;  // Each repeat of the block is a copy, which CUPTI records too.
  const SeededOp seeded(shape.op, Layout::kRows, kBlockElements);
  for (KernelFindings* found : sound_kernels(shape)) {
    Harness(seeded, found->kernel, device).run();
    found->launch = longest_launch(recorder);
  }
}

}  // namespace

void list_kernels(ShapeFindings& shape, const Chooser& chooser, const KernelTimes& tuned,
                  std::span<const std::string> names) {
  const Op& op = shape.op;
  const std::string chosen = chooser.kernel_for(op).label();
  if (!parts_of(op).empty()) shape.is_taken = chooser.saving_us(op).has_value();
  shape.cost = seeded_cost_of(op);
  for (const Kernel& row : chooser.table_for(op)) {
    if (!names.empty() && std::ranges::count(names, row.name) == 0) continue;
    if (const Support support = row.supports(op, chooser.device); !support)
      shape.kernels.push_back({row, std::string(support.need)});
    for (const Kernel& kernel : candidates_in({row}, op, chooser.device)) {
      KernelFindings& found =
          shape.kernels.emplace_back(KernelFindings{.kernel = kernel, .is_chosen = kernel.label() == chosen});
      if (const auto time = tuned.find(kernel.label()); time != tuned.end() && std::isfinite(time->second))
        found.tuned_us = time->second;
    }
  }
}

void examine_kernels(std::span<ShapeFindings> shapes, Command action, const Device& device, KernelOptions options,
                     const ExaminingProgress& progress) {
  const bool records = action == Command::kKernelsBench && device.info().kind == DeviceKind::kCuda;
  for (size_t i = 0; i < shapes.size(); ++i) {
    progress.on_start(i);
    ReferenceCheck reference_check(shapes[i].op);
    if (action == Command::kKernelsCheck || action == Command::kKernelsBench)
      check_kernels(shapes[i], reference_check, device, options);
    if (action == Command::kKernelsBench) bench_kernels(shapes[i], reference_check, device, options);
    if (!records) progress.on_done(i);
  }
  if (!records) return;

  // CUPTI stays in a process once started, so every time is taken before it is.
  const std::unique_ptr<ActivityRecorder> recorder = recorder_if_any(device);
  for (size_t i = 0; i < shapes.size(); ++i) {
    progress.on_start(i);
    if (recorder) record_launches(shapes[i], *recorder, device);
    progress.on_done(i);
  }
}

Verdict tune_plugin(const Op& op, const Kernel& kernel, Tuner& tuner, const Device& device, KernelOptions options) {
  Verdict verdict = check_repeated_calls(op, kernel, device, options);
  if (!verdict.fault) {
    const KernelTimes times = tuner.times_of(op, {&kernel, 1});
    if (const auto fault = find_fault_after_use(op, kernel, device, options)) {
      verdict = {.fault = fault};
    } else if (!std::isfinite(times.at(kernel.label()))) {
      verdict = {.fault = std::string(kUntimed)};
    }
  }
  require_usable(device, verdict.fault);
  if (verdict.fault) tuner.cache().store(op, {{kernel.label(), INFINITY}});
  return verdict;
}

}  // namespace floorline
