#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/cost.h"
#include "kernels/activity.h"
#include "kernels/workbench/reference_check.h"

namespace floorline {

enum class KernelAction { kList, kCheck, kBench, kTune };

// What the workbench has found out about one candidate, or about a variant that does not support the shape.
struct KernelFindings {
  Kernel kernel;
  std::string need;
  bool is_chosen = false;
  std::optional<double> tuned_us;
  std::optional<Verdict> verdict;
  std::optional<double> hot_us;
  std::optional<double> cold_us;
  std::optional<KernelLaunch> launch;  // Of its longest kernel.
  bool is_lost = false;                // Its fault is that it ended a process, or hung.

  bool has_fault() const { return verdict && verdict->fault; }
  std::optional<double> rated_us() const { return cold_us ? cold_us : hot_us; }  // A floor is for cold operands.
};

// An op at one shape.
struct ShapeFindings {
  Op op;
  Precision precision = Precision::kFp32;
  int uses = 0;                  // In the model's plans, if there is a model.
  std::optional<bool> is_taken;  // Of a merged op: whether a plan puts it in its parts' place.
  Cost cost;
  std::optional<Ceilings> ceilings;
  std::vector<KernelFindings> kernels;
};

}  // namespace floorline
