#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/json_value.h"
#include "bench/report/table.h"
#include "bench/request/request.h"
#include "engine/passes/choose.h"
#include "engine/runtime/cost.h"
#include "kernels/activity.h"
#include "kernels/workbench/catalog.h"
#include "kernels/workbench/reference_check.h"
#include "kernels/workbench/tuner.h"

namespace floorline {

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
  std::optional<bool> is_taken;  // Of a composite: whether a plan puts it in its parts' place.
  Cost cost;
  std::optional<Ceilings> ceilings;
  std::vector<KernelFindings> kernels;
};

constexpr std::string_view name_of(Origin origin) {
  return origin == Origin::kHandWritten ? "own" : origin == Origin::kLibrary ? "library" : "plugin";
}

// Which floor a time is under, if any: "arithmetic", or else "memory". Operands in cache may well beat the second.
std::string_view beaten_floor(const ShapeFindings& shape, std::optional<double> us);

std::string findings_text(const ShapeFindings& shape, Command action, const Screen& screen);
Json findings_json(const ShapeFindings& shape);

// A plugin whose variants are not known, since it did not survive being loaded.
std::string lost_library_text(std::string_view file, std::string_view fault, const Screen& screen);
Json lost_library_json(std::string_view file, std::string_view fault);

// The variants of some ops, at no shape.
std::string catalog_text(std::span<const Op> ops, const Catalog& catalog, DeviceKind device, const Screen& screen);
Json catalog_json(std::span<const Op> ops, const Catalog& catalog, DeviceKind device);

// With no names, every variant, experimental ones too. `tuned` are the times that were taken at this very shape.
void list_kernels(ShapeFindings& shape, const Chooser& chooser, const KernelTimes& tuned,
                  std::span<const std::string> names);

// Both are given a shape's index. A shape may be started more than once.
struct ExaminingProgress {
  std::function<void(size_t)> on_start;
  std::function<void(size_t)> on_done;
};

// Checks the listed kernels, times those with no fault and checks them again, as far as the action asks for each.
void examine_kernels(std::span<ShapeFindings> shapes, Command action, const Device& device, KernelOptions options,
                     const ExaminingProgress& progress);

// The same, into the tuning cache. A plugin with a fault is stored as not having run.
Verdict tune_plugin(const Op& op, const Kernel& kernel, Tuner& tuner, const Device& device, KernelOptions options);

}  // namespace floorline
