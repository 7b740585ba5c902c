#pragma once

#include <cstdint>
#include <vector>

#include "engine/runtime/batch_layout.h"
#include "engine/runtime/plan.h"

namespace floorline {

// The work in some part of a model, summed from each op's flops() and bytes(). A gradient counts as many FLOPs as its
// forward op for each factor, and none for what it works out again.
struct Cost {
  int64_t params = 0;
  int64_t flops = 0;
  int64_t bytes = 0;

  // Adds the work of some passes over the same parameters.
  void add_passes(const Cost& pass, int passes);

  // The least time that a device with these ceilings could take.
  double floor_us(const Ceilings& ceilings) const;
  bool is_compute_bound(const Ceilings& ceilings) const;  // If not, moving its bytes takes longer.
};

struct PlanCost {
  std::vector<Cost> written;  // For each op as written, with its gradients and without bytes. A shared parameter counts
                              // at its first use.
  std::vector<Cost> steps;    // With all that each reads and writes.
  Cost whole;                 // With weights, inputs, outputs and gradients once, whatever the plan does in between.
};

// With all that it reads and writes, and no parameters. The second is for the operands that the workbench seeds.
Cost cost_of(const Op& op, const PairCounter& pairs);
Cost seeded_cost_of(const Op& shapes);

PlanCost count_cost(const Plan& plan, const AttendedPairs& attended_pairs);

int64_t count_params(const Graph& graph);

}  // namespace floorline
