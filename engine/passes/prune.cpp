#include "engine/passes/prune.h"

#include <algorithm>

namespace floorline {

void prune(Graph& graph) {
  std::vector<bool> needed(graph.tensors.size());
  for (const Output& output : graph.outputs) needed[graph.owner(output.value.id)] = true;

  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (std::ranges::none_of(outputs(node->op), [&](const Operand* output) { return needed[output->id]; })) continue;
    for (const Operand* input : inputs(node->op)) needed[graph.owner(input->id)] = true;
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

void expose_layers(Graph& graph) {
  std::vector<bool> computed(graph.tensors.size());
  for (Node& node : graph.nodes)
    for (const Operand* output : outputs(node.op)) computed[output->id] = true;
  for (const auto& [scope, value] : graph.scope_outputs)
    if (computed[graph.owner(value.id)]) graph.outputs.push_back({.name = scope, .value = value});
}

}  // namespace floorline
