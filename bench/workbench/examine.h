#pragma once

#include <functional>
#include <span>
#include <string>

#include "bench/workbench/findings.h"
#include "engine/passes/choose.h"

namespace floorline {

// With no names, every variant, experimental ones too. `tuned` are the times that were taken at this very shape.
void list_kernels(ShapeFindings& shape, const Chooser& chooser, const KernelTimes& tuned,
                  std::span<const std::string> names);

// Both are given a shape's index.
struct ExaminingProgress {
  std::function<void(size_t)> on_start;
  std::function<void(size_t)> on_done;
};

// Checks the listed kernels, and times those with no fault, as far as the action asks for either.
void examine_kernels(std::span<ShapeFindings> shapes, KernelAction action, const Device& device, bool overlaps,
                     const ExaminingProgress& progress);

}  // namespace floorline
