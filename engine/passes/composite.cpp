#include "engine/passes/composite.h"

#include <algorithm>
#include <optional>
#include <span>

namespace floorline {
namespace {

struct Chain {
  Op composite;
  size_t length;
  size_t largest;
};

template <typename Typed>
const Typed* op_at(std::span<const Node> nodes, size_t index) {
  return index < nodes.size() ? std::get_if<Typed>(&nodes[index].op) : nullptr;
}

// The composite op that starts at the first of `nodes`, if there is one.
std::optional<Chain> find_chain(std::span<const Node> nodes, const std::vector<int>& readers) {
  const auto only_feeds = [&](const auto* from, const auto* to) {
    return from && to && from->y.id == to->x.id && readers[from->y.id] == 1;
  };
  if (const auto* norm = op_at<LayerNorm>(nodes, 0)) {
    const auto* linear = op_at<Linear>(nodes, 1);
    if (linear && linear->x.id == norm->y.id && linear->residual.id != norm->y.id)
      return Chain{NormLinear{*norm, *linear}, 2, 1};
  }
  if (const auto* norm = op_at<RmsNorm>(nodes, 0); norm && norm->heads() == 1) {
    if (const auto* linear = op_at<Linear>(nodes, 1); only_feeds(norm, linear) && !linear->residual)
      return Chain{RmsLinear{*norm, *linear}, 2, 1};
    if (const auto* gated = op_at<GatedLinear>(nodes, 1); only_feeds(norm, gated))
      return Chain{RmsGatedLinear{*norm, *gated}, 2, 1};
  }
  const auto *first = op_at<Conv>(nodes, 0), *second = op_at<Conv>(nodes, 1);
  if (const auto* pool = op_at<MaxPool>(nodes, 2); only_feeds(first, second) && only_feeds(second, pool))
    return Chain{ConvBlock{*first, *second, *pool}, 3, 1};
  const auto* linear = op_at<Linear>(nodes, 0);
  if (const auto* norm = op_at<LayerNorm>(nodes, 1); linear && norm && norm->x.id != norm->residual.id) {
    LayerNorm after = *norm;
    if (after.residual.id == linear->y.id) std::swap(after.x, after.residual);
    if (after.x.id == linear->y.id) return Chain{LinearNorm{*linear, after}, 2, 0};
  }
  if (const auto* softmax = op_at<Softmax>(nodes, 1);
      only_feeds(linear, softmax) && !linear->residual && linear->function == Function::kIdentity)
    return Chain{LinearSoftmax{*linear, *softmax}, 2, 0};
  return std::nullopt;
}

// A norm between two products can join either, but not both.
bool is_worth_taking(const Chain& chain, std::span<const Node> nodes, const std::vector<int>& readers,
                     const Saving& saving_us) {
  const std::optional<double> own_us = saving_us(chain.composite);
  if (!own_us) return false;
  const std::optional<Chain> rival = find_chain(nodes.subspan(chain.length - 1), readers);
  return !rival || own_us >= saving_us(rival->composite);
}

}  // namespace

void form_composites(Graph& graph, const Saving& saving_us) {
  const std::vector<int> readers = graph.count_readers();
  std::vector<Node> nodes;
  for (std::span<const Node> rest = graph.nodes; !rest.empty();) {
    std::optional<Chain> chain = find_chain(rest, readers);
    if (!chain || !is_worth_taking(*chain, rest, readers, saving_us)) chain = Chain{rest.front().op, 1, 0};
    Node& node = nodes.emplace_back(
        Node{chain->composite, rest[chain->largest].scope, rest[chain->largest].range, {}, rest.front().is_backward});
    for (const Node& part : rest.first(chain->length))
      node.covers.insert(node.covers.end(), part.covers.begin(), part.covers.end());
    std::ranges::sort(node.covers);
    rest = rest.subspan(chain->length);
  }
  graph.nodes = std::move(nodes);
}

}  // namespace floorline
