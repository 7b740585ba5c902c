#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure/figures.h"
#include "bench/measure/result.h"

namespace floorline {

struct ActivityProfile {
  Activity activity;
  std::optional<double> time_us;
};

// One step of the plan: what is actually timed.
struct StepProfile {
  std::string name;  // As its NVTX range's.
  std::string scope;
  std::string range;
  std::string op;
  std::string work;
  bool is_backward = false;
  Shape output;
  Figures figures;  // With the parameters and FLOPs of all that it absorbed.
  std::vector<ActivityProfile> activities;
};

// The model, a named range, a module, or one of a module's own steps. Its figures include its children's. A fused
// step's time and bytes count once, in the step's own scope. Here a step includes its gradients.
struct Layer {
  enum class Kind { kModule, kRange, kStep };

  std::string name;
  Kind kind = Kind::kModule;
  Shape output;
  Figures figures;
  size_t step = 0;                        // Itself, or the one that it is fused into.
  std::optional<std::string> fused_into;  // If no step is its own: the scope of the one that does its work.
  std::vector<Layer> children;            // In the order they run.
  std::map<std::pair<Kind, std::string>, size_t> child_index;  // But for steps.
};

struct PassProfile {
  std::vector<StepProfile> steps;
  Layer model;
  MemoryProfile memory;
};

struct Profile {
  std::vector<PassProfile> phases;  // One pass of each of the measurement's.
  Layer run;                        // All their passes together, without steps.
};

// For the batch that `runner` has loaded, and that `result` was taken on.
Profile make_profile(const Runner& runner, const Result& result);

}  // namespace floorline
