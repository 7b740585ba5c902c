#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/passes/decoding.h"
#include "engine/passes/place.h"
#include "engine/passes/size.h"
#include "engine/runtime/model_options.h"
#include "kernels/registry/kernel.h"

namespace floorline {

// The options of a run that change what is computed. A plan's key holds them whole.
struct PlanOptions {
  bool probabilities = false;            // Adds that output, for a classifier.
  bool layers = false;                   // Adds an output for each module whose result the plan produces.
  bool backward = false;                 // Each batch must then have labels.
  std::optional<uint32_t> dropout_seed;  // Without one there is no dropout.

  bool operator==(const PlanOptions&) const = default;
};

enum class Stage { kForward, kPrefill, kDecode };

constexpr std::string_view name_of(Stage stage) {
  return stage == Stage::kForward ? "forward" : stage == Stage::kPrefill ? "prefill" : "decode";
}

struct PlanKey {
  Capacity capacity;
  bool has_loss = false;
  PlanOptions options;
  Stage stage = Stage::kForward;
  Sampling sampling;
  Decoding decoding;

  bool operator==(const PlanKey&) const = default;
};

// How one node of a plan's graph is run.
struct Step {
  std::string name;  // Its module's, or "module:op" if that has other steps too.
  std::string work;  // The ops that it does, as written: "linear+gelu".
  Kernel kernel;
  std::shared_ptr<const Prepared> prepared;
};

// For Step::name.
std::string name_step(const Graph& graph, size_t node);

// Everything about running a model at one capacity, but the memory to run in. It never changes, so threads share it.
struct Plan {
  PlanKey key;
  std::shared_ptr<const ModelOptions> options;
  Graph written;            // Before fusion and any backward pass, for counting parameters and FLOPs.
  Graph graph;              // As it runs. Weights have their addresses.
  std::vector<Step> steps;  // One for each node of `graph`.
  Placement placement;
  size_t workspace_bytes = 0;

  // "backward" if it is, the named range and the modules that a step lies in, outermost first, and then the step unless
  // it is a module.
  std::vector<std::string> names_around(size_t step) const;
  Shape shape_of(int tensor) const { return floorline::shape_of(graph, tensor, key.capacity); }
};

}  // namespace floorline
