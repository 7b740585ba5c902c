#pragma once

#include <functional>
#include <span>
#include <string>

#include "bench/workbench/findings.h"
#include "engine/passes/choose.h"
#include "kernels/workbench/tuner.h"

namespace floorline {

// With no names, every variant, experimental ones too. `tuned` are the times that were taken at this very shape.
void list_kernels(ShapeFindings& shape, const Chooser& chooser, const KernelTimes& tuned,
                  std::span<const std::string> names);

// Both are given a shape's index. A shape may be started more than once.
struct ExaminingProgress {
  std::function<void(size_t)> on_start;
  std::function<void(size_t)> on_done;
};

// Checks the listed kernels, times those with no fault and checks them again, as far as the action asks for each.
void examine_kernels(std::span<ShapeFindings> shapes, KernelAction action, const Device& device, KernelOptions options,
                     const ExaminingProgress& progress);

// The same, into the tuning cache. A plugin with a fault is stored as not having run.
Verdict tune_plugin(const Op& op, const Kernel& kernel, Tuner& tuner, const Device& device, KernelOptions options);

}  // namespace floorline
