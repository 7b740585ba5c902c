#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/passes/decoding.h"
#include "engine/passes/place.h"
#include "engine/passes/size.h"
#include "kernels/kernel.h"

namespace floorline {

// Which optional outputs to compute.
struct Extras {
  bool loss = false;
  bool probabilities = false;
  bool layers = false;
  bool gradients = false;  // By a backward pass.

  bool operator==(const Extras&) const = default;
};

enum class Stage { kForward, kPrefill, kDecode };

constexpr std::string_view name_of(Stage stage) {
  return stage == Stage::kForward ? "forward" : stage == Stage::kPrefill ? "prefill" : "decode";
}

struct PlanKey {
  Capacity capacity;
  Extras extras;
  Stage stage = Stage::kForward;
  Sampling sampling;
  Decoding decoding;
  std::optional<uint32_t> dropout_seed;  // Without one there is no dropout.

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
  Graph written;            // Before fusion and any backward pass, for counting parameters and FLOPs.
  Graph graph;              // As it runs. Weights have their addresses.
  std::vector<Step> steps;  // One for each node of `graph`.
  Placement placement;
  size_t workspace_bytes = 0;
  bool overlaps = false;  // Whether its kernels are dependent launches.

  // "backward" if it is, the named range and the modules that a step lies in, outermost first, and then the step unless
  // it is a module.
  std::vector<std::string> names_around(size_t step) const;
  Shape shape_of(int tensor) const { return floorline::shape_of(graph, tensor, key.capacity); }
};

}  // namespace floorline
