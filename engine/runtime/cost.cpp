#include "engine/runtime/cost.h"

#include <algorithm>
#include <map>
#include <set>

#include "kernels/contract/work.h"
#include "kernels/workbench/seeded_op.h"

namespace floorline {
namespace {

PairCounter pair_counter(const Graph& graph, const AttendedPairs& pairs) {
  return [&](const QueriesAndKeys& attention) {
    return attention.is_cross ? pairs.cross : graph.is_of_decoder(attention.queries) ? pairs.decoder : pairs.own;
  };
}

// How many times a step of the backward pass counts the FLOPs of its forward op: once if it has any of its own, unless
// it says otherwise.
int forward_passes_in(const Op& op, const Cost& own) {
  int passes = own.flops > 0;
  std::visit(
      [&]<typename Typed>(const Typed&) {
        if constexpr (requires { Typed::kForwardPasses; }) passes = Typed::kForwardPasses;
      },
      op);
  return passes;
}

int64_t new_params(const Graph& graph, const Op& op, std::set<int>& counted) {
  int64_t params = 0;
  for (const Operand& input : inputs(op))
    if (const Weight* weight = graph.source<Weight>(input.id);
        weight && weight->is_trained && counted.insert(input.id).second)
      params += element_count(weight->shape);
  return params;
}

int64_t unavoidable_bytes(const Graph& graph, const PairCounter& pairs) {
  std::map<int, int64_t> bytes_by_tensor;
  for (const Node& node : graph.nodes)
    for (const auto& [id, bytes] : bytes_of(node.op, pairs))
      if (!graph.source<Computed>(graph.owner(id))) bytes_by_tensor[id] = std::max(bytes_by_tensor[id], bytes);
  for (const Output& output : graph.outputs) bytes_by_tensor[output.value.id] = bytes_of(output.value);

  int64_t total = 0;
  for (const auto& [id, bytes] : bytes_by_tensor) total += bytes;
  return total;
}

}  // namespace

void Cost::add_passes(const Cost& pass, int passes) {
  params = std::max(params, pass.params);
  flops += pass.flops * passes;
  bytes += pass.bytes * passes;
}

double Cost::floor_us(const Ceilings& ceilings) const {
  return 1e6 * std::max(flops / ceilings.flops_per_second, bytes / ceilings.bytes_per_second);
}

bool Cost::is_compute_bound(const Ceilings& ceilings) const {
  return flops / ceilings.flops_per_second > bytes / ceilings.bytes_per_second;
}

Cost cost_of(const Op& op, const PairCounter& pairs) {
  Cost cost{.flops = flops_of(op, pairs)};
  for (const OperandBytes& operand : bytes_of(op, pairs)) cost.bytes += operand.bytes;
  return cost;
}

// Only attention's cost depends on the data, so no other op is seeded.
Cost seeded_cost_of(const Op& shapes) {
  bool attends = false;
  const Cost cost = cost_of(shapes, [&](const QueriesAndKeys&) {
    attends = true;
    return 0.0;
  });
  if (!attends) return cost;
  return cost_of(SeededOp(shapes, Layout::kRows, 1).op(),
                 [](const QueriesAndKeys& attention) { return attention.count_from_data(); });
}

PlanCost count_cost(const Plan& plan, const AttendedPairs& attended_pairs) {
  const PairCounter written_pairs = pair_counter(plan.written, attended_pairs);
  const PairCounter step_pairs = pair_counter(plan.graph, attended_pairs);
  PlanCost cost{.whole = {.bytes = unavoidable_bytes(plan.written, written_pairs)}};
  for (const WeightGradient& gradient : plan.graph.gradients) cost.whole.bytes += bytes_of(gradient.value);
  std::set<int> counted;
  for (const Node& node : plan.written.nodes)
    cost.written.push_back(
        {.params = new_params(plan.written, node.op, counted), .flops = flops_of(node.op, written_pairs)});

  const std::vector<Cost> forward = cost.written;
  for (const Node& node : plan.graph.nodes) {
    const Cost own = cost_of(node.op, step_pairs);
    const int passes = node.is_backward ? forward_passes_in(node.op, own) : 1;
    Cost& step = cost.steps.emplace_back(Cost{.bytes = own.bytes});
    for (const int covered : node.covers) {
      step.flops += passes * forward[covered].flops;
      if (node.is_backward) {
        cost.written[covered].flops += passes * forward[covered].flops;
      } else {
        step.params += forward[covered].params;
      }
    }
    cost.whole.params += step.params;
    cost.whole.flops += step.flops;
  }
  return cost;
}

int64_t count_params(const Graph& graph) {
  std::set<int> counted;
  int64_t params = 0;
  for (const Node& node : graph.nodes) params += new_params(graph, node.op, counted);
  return params;
}

}  // namespace floorline
