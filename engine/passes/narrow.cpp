#include "engine/passes/narrow.h"

#include <algorithm>

namespace floorline {

void narrow_activations(Graph& graph, const NarrowableOperands& narrowable_of) {
  std::vector<bool> stays(graph.tensors.size());
  for (const Output& output : graph.outputs) stays[graph.owner(output.value.id)] = true;
  for (const WeightGradient& gradient : graph.gradients) stays[graph.owner(gradient.value.id)] = true;

  std::vector<Operand*> offered;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    const std::vector<Operand*> narrowable = narrowable_of(node);
    for (Operand* operand : operands(graph.nodes[node].op)) {
      const int owner = graph.owner(operand->id);
      if (graph.source<Computed>(owner) && std::ranges::count(narrowable, operand) > 0) {
        offered.push_back(operand);
      } else {
        stays[owner] = true;
      }
    }
  }
  for (Operand* operand : offered)
    if (!stays[graph.owner(operand->id)]) operand->dtype = DType::kBF16;
}

}  // namespace floorline
