#include "engine/passes/place.h"

#include <algorithm>
#include <map>

#include "engine/passes/occupancy.h"
#include "engine/passes/size.h"

namespace floorline {
namespace {

std::vector<Lifetime> lifetimes_of_results(const Graph& graph) {
  std::map<int, Lifetime> by_id;
  const auto use = [&](int id, size_t node) {
    if (const auto found = by_id.find(graph.owner(id)); found != by_id.end()) found->second.last_node = node;
  };
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    for (const Operand& input : inputs(graph.nodes[node].op)) use(input.id, node);
    for (const Operand& output : outputs(graph.nodes[node].op)) {
      const int id = graph.owner(output.id);
      if (graph.source<Computed>(id))
        by_id.try_emplace(id, Lifetime{.id = id, .bytes = allocated_bytes(graph, output), .first_node = node});
      use(id, node);
    }
  }
  for (const Output& output : graph.outputs) use(output.value.id, graph.nodes.size());
  for (const WeightGradient& gradient : graph.gradients) use(gradient.value.id, graph.nodes.size());

  std::vector<Lifetime> lifetimes;
  lifetimes.reserve(by_id.size());
  for (const auto& [id, lifetime] : by_id) lifetimes.push_back(lifetime);
  return lifetimes;
}

// Lays the tensors of one kind end to end, after all that is placed, and returns the bytes that they take.
template <typename Source>
size_t place_in_order(const Graph& graph, Placement& placement, std::vector<Value>& placed) {
  std::map<int, Value> by_id;
  for (const Node& node : graph.nodes)
    for (const std::vector<Operand>& side : {inputs(node.op), outputs(node.op)})
      for (const Operand& operand : side)
        if (graph.source<Source>(operand.id)) by_id[operand.id] = operand;

  const size_t start = placement.arena_bytes;
  for (const auto& [id, value] : by_id) {
    placed.push_back(value);
    placement.offsets[id] = placement.arena_bytes;
    placement.arena_bytes += allocated_bytes(graph, value);
  }
  return placement.arena_bytes - start;
}

// Largest first, each into the lowest gap that is free for its whole life.
void place_results(Placement& placement, size_t nodes) {
  std::vector<Lifetime> lifetimes = placement.results;
  std::ranges::stable_sort(lifetimes, std::greater(), &Lifetime::bytes);

  const size_t start = placement.arena_bytes;
  for (auto next = lifetimes.begin(); next != lifetimes.end();) {
    const size_t bytes = next->bytes;
    Occupancy occupancy(nodes, bytes);
    for (auto larger = lifetimes.begin(); larger != next; ++larger)
      occupancy.take(*larger, placement.offsets[larger->id]);
    for (; next != lifetimes.end() && next->bytes == bytes; ++next) {
      const size_t offset = placement.offsets[next->id] = occupancy.lowest_gap(*next, start);
      occupancy.take(*next, offset);
      placement.arena_bytes = std::max(placement.arena_bytes, offset + bytes);
    }
  }
}

}  // namespace

Placement place_buffers(const Graph& graph) {
  Placement placement{.offsets = std::vector<size_t>(graph.tensors.size()), .results = lifetimes_of_results(graph)};
  placement.state_bytes = place_in_order<State>(graph, placement, placement.state);
  placement.input_bytes = place_in_order<Input>(graph, placement, placement.inputs);
  place_results(placement, graph.nodes.size());
  const auto place_if_slice = [&](const Operand& operand) {
    if (const Slice* slice = graph.source<Slice>(operand.id))
      placement.offsets[operand.id] = placement.offsets[slice->parent] + slice->first * size_of(operand.dtype);
  };
  for (const Node& node : graph.nodes)
    for (const std::vector<Operand>& side : {inputs(node.op), outputs(node.op)})
      std::ranges::for_each(side, place_if_slice);
  for (const Output& output : graph.outputs) place_if_slice(output.value);
  return placement;
}

}  // namespace floorline
