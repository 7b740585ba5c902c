#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

namespace floorline {

// Visits a graph's nodes in order, letting a rule fuse into each the nodes that feed it and nothing else. The fused
// node stands where the visited one stood, so everything it reads is ready.
class Rewriter {
 public:
  template <typename Consumer>
  static void sweep(Graph& graph, void (*rule)(Rewriter&, Node&, Consumer)) {
    Rewriter rewriter(graph);
    for (Node& node : graph.nodes)
      if (const auto* op = std::get_if<Consumer>(&node.op)) rule(rewriter, node, *op);
    std::erase_if(graph.nodes, [](const Node& node) { return node.covers.empty(); });
  }

  Graph& graph() { return graph_; }

  // The op that makes `value`, if it is of this kind and has no other reader.
  template <typename Producer>
  Producer* private_producer(Value value) {
    return readers_[value.id] == 1 && producers_[value.id] ? std::get_if<Producer>(&producers_[value.id]->op) : nullptr;
  }

  // The same, where copying it into a KV cache is no reading.
  template <typename Producer>
  Producer* attended_producer(Value value) {
    const bool is_private = readers_[value.id] == 1 + is_cached_[value.id] && producers_[value.id];
    return is_private ? std::get_if<Producer>(&producers_[value.id]->op) : nullptr;
  }

  Node& producer(Value value) { return *producers_[value.id]; }

  // Hands the work of the node that makes `value` over to `keeper`, and returns that node's scope.
  std::string absorb(Node& keeper, Value value) {
    Node& absorbed = producer(value);
    keeper.covers.insert(keeper.covers.end(), absorbed.covers.begin(), absorbed.covers.end());
    std::ranges::sort(keeper.covers);
    absorbed.covers.clear();
    return absorbed.scope;
  }

 private:
  explicit Rewriter(Graph& graph)
      : graph_(graph),
        producers_(graph.tensors.size()),
        readers_(graph.count_readers()),
        is_cached_(graph.tensors.size()) {
    for (Node& node : graph.nodes) {
      for (const Operand* output : outputs(node.op)) producers_[output->id] = &node;
      if (const auto* write = std::get_if<CacheWrite>(&node.op))
        is_cached_[write->k.id] = is_cached_[write->v.id] = true;
    }
  }

  Graph& graph_;
  std::vector<Node*> producers_;
  std::vector<int> readers_;
  std::vector<bool> is_cached_;
};

}  // namespace floorline
