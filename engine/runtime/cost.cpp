#include "engine/runtime/cost.h"

#include <algorithm>
#include <map>
#include <set>

namespace floorline {
namespace {

int64_t flops_of(const GradientProduct& product) {
  return int64_t{2} * product.y.rows * product.y.width * product.depth();
}

int64_t flops_of(const Op& op, double attended_pairs) {
  if (const auto* linear = std::get_if<Linear>(&op))
    return int64_t{2} * linear->y.rows * linear->y.width * linear->x.width;
  if (const auto* conv = std::get_if<Conv>(&op)) return int64_t{2} * conv->y.rows * conv->y.width * conv->weight.width;
  if (std::holds_alternative<Attention>(op) || std::holds_alternative<CachedAttention>(op))
    return static_cast<int64_t>(4 * attended_pairs) * outputs(op).front().width;

  if (const auto* gradient = std::get_if<LinearInputGradient>(&op)) return flops_of(gradient->product());
  if (const auto* gradient = std::get_if<LinearWeightGradient>(&op)) return flops_of(gradient->product());
  if (const auto* gradient = std::get_if<ConvWeightGradient>(&op))
    return int64_t{2} * gradient->dy.rows * gradient->dy.width * gradient->dweight.width;
  if (const auto* gradient = std::get_if<AttentionGradient>(&op))
    return static_cast<int64_t>(8 * attended_pairs) * gradient->dy.width;
  return 0;
}

double pairs_of(const Op& op, const Graph& graph, const AttendedPairs& pairs) {
  const Attention* attention = attention_in(op);
  const auto* cached = std::get_if<CachedAttention>(&op);
  if (!attention && !cached) return 0;
  if (cached ? !cached->k : bool(attention->key_starts)) return pairs.cross;
  return graph.is_of_decoder(cached ? cached->q : attention->q) ? pairs.decoder : pairs.own;
}

int64_t bytes_of(const Operand& operand) { return int64_t{operand.rows} * operand.width * size_of(operand.dtype); }

// The op, with each operand cut down to the rows that it touches.
Op parts_used(Op op, double attended_pairs) {
  if (auto* embedding = std::get_if<Embedding>(&op))
    for (Embedding::Lookup& lookup : embedding->lookups)
      lookup.table.rows = std::min(lookup.table.rows, lookup.ids.rows);
  if (auto* gather = std::get_if<Gather>(&op)) gather->x.rows = gather->y.rows;
  if (auto* pool = std::get_if<Pool>(&op); pool && pool->mode_count() == 1)
    if (pool->modes[0] == Pooling::kFirst || pool->modes[0] == Pooling::kLast) pool->x.rows = pool->y.rows;
  if (auto* scatter = std::get_if<ScatterAdd>(&op); scatter && scatter->addend)
    scatter->y.rows = scatter->addend.rows = std::min(scatter->y.rows, scatter->x.rows);
  if (auto* write = std::get_if<CacheWrite>(&op)) write->cache.rows = 2 * write->shape.heads * write->k.rows;
  if (auto* read = std::get_if<CachedAttention>(&op))
    read->cache.rows = static_cast<int>(2 * read->shape.heads * attended_pairs);
  return op;
}

int64_t new_params(const Graph& graph, const Op& op, std::set<int>& counted) {
  int64_t params = 0;
  for (const Operand& input : inputs(op))
    if (const Weight* weight = graph.source<Weight>(input.id);
        weight && weight->is_trained && counted.insert(input.id).second)
      params += element_count(weight->shape);
  return params;
}

int64_t unavoidable_bytes(const Graph& graph, const AttendedPairs& pairs) {
  std::map<int, int64_t> bytes_by_tensor;
  for (const Node& node : graph.nodes) {
    Op op = parts_used(node.op, pairs_of(node.op, graph, pairs));
    for (const Operand* operand : operands(op))
      if (!graph.source<Computed>(graph.owner(operand->id)))
        bytes_by_tensor[operand->id] = std::max(bytes_by_tensor[operand->id], bytes_of(*operand));
  }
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

Cost cost_of(const Op& op, double attended_pairs) {
  Cost cost{.flops = flops_of(op, attended_pairs)};
  for (const Op& part : parts_of(op)) cost.flops += flops_of(part, attended_pairs);
  Op used = parts_used(op, attended_pairs);
  for (const Operand* operand : operands(used)) cost.bytes += bytes_of(*operand);
  return cost;
}

PlanCost count_cost(const Plan& plan, const AttendedPairs& attended_pairs) {
  PlanCost cost{.whole = {.bytes = unavoidable_bytes(plan.written, attended_pairs)}};
  for (const WeightGradient& gradient : plan.graph.gradients) cost.whole.bytes += bytes_of(gradient.value);
  std::set<int> counted;
  for (const Node& node : plan.written.nodes)
    cost.written.push_back({.params = new_params(plan.written, node.op, counted),
                            .flops = flops_of(node.op, pairs_of(node.op, plan.written, attended_pairs))});

  const std::vector<Cost> forward = cost.written;
  for (const Node& node : plan.graph.nodes) {
    const Cost own = cost_of(node.op, pairs_of(node.op, plan.graph, attended_pairs));
    const int products = !node.is_backward ? 1 : std::holds_alternative<AttentionGradient>(node.op) ? 2 : own.flops > 0;
    Cost& step = cost.steps.emplace_back(Cost{.bytes = own.bytes});
    for (const int covered : node.covers) {
      step.flops += products * forward[covered].flops;
      if (node.is_backward) {
        cost.written[covered].flops += products * forward[covered].flops;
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
