#include "engine/passes/generate.h"

#include "engine/passes/prune.h"

namespace floorline {
namespace {

Value add_cache(Graph& graph, const Attention& op) {
  return graph.add_tensor(
      {.source = State{State::kCache, op.kv_heads(), bool(op.key_starts)}, .width = op.head_size()});
}

TokenChoice declare_choice(Graph& graph, Rows logits, const TokenChoiceSettings& settings) {
  graph.tensors[graph.outputs.front().value.id].rows = logits;
  return declare_token_choice(graph, settings);
}

bool has_encoder(const Graph& graph) { return graph.is_of_decoder(graph.outputs.front().value); }

// Has the decoder take one token, and attend through caches. An encoder stays only if it `fills` its caches.
void to_one_step(Graph& graph, const TokenChoiceSettings& settings, bool fills) {
  const bool is_apart = has_encoder(graph);
  const TokenChoice choice = declare_choice(graph, Rows::kBeams, settings);
  const Value encoder_ends = graph.add_tensor(
      {.source = State{State::kEncoderEnds}, .width = 1, .rows = Rows::kBeams, .element = Element::kIndex});
  std::vector<Node> nodes;
  for (Node node : graph.nodes) {
    const auto* op = std::get_if<Attention>(&node.op);
    if (op && (!is_apart || graph.is_of_decoder(op->q))) {
      const bool is_cross = bool(op->key_starts);
      const Value cache = add_cache(graph, *op);
      if (is_cross && fills) nodes.push_back({.op = CacheWrite::of(*op, cache), .scope = node.scope});
      CachedAttention cached = CachedAttention::of(*op, cache, is_cross ? encoder_ends : choice.positions);
      if (!is_cross) cached.owners = choice.owners;
      cached.beams = settings.capacity.beams;
      node.op = cached;
    }
    for (Operand* operand : inputs(node.op))
      if (const Input* input = graph.source<Input>(operand->id); input && input->of_decoder == is_apart)
        *operand = input->feed == Feed::kIds ? choice.chosen : choice.positions;
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
  prune(graph);
  graph.nodes.insert(graph.nodes.end(), choice.nodes.begin(), choice.nodes.end());
}

}  // namespace

void to_prefill(Graph& graph, const TokenChoiceSettings& settings) {
  if (has_encoder(graph)) return to_one_step(graph, settings, true);
  const TokenChoice choice = declare_choice(graph, Rows::kSequences, settings);
  Node head = graph.nodes.back();
  graph.nodes.pop_back();

  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back(node);
    if (const auto* op = std::get_if<Attention>(&node.op))
      nodes.push_back({.op = CacheWrite::of(*op, add_cache(graph, *op)), .scope = node.scope});
  }

  Value& hidden = std::get<Linear>(head.op).x;
  const Gather last_tokens{
      .x = hidden,
      .indices = graph.add_tensor(
          {.source = Input{Feed::kLastTokens}, .width = 1, .rows = Rows::kSequences, .element = Element::kIndex}),
      .y = graph.add_tensor({.width = hidden.width, .rows = Rows::kSequences})};
  hidden = last_tokens.y;
  nodes.insert(nodes.end(), {{.op = last_tokens}, head});
  nodes.insert(nodes.end(), choice.nodes.begin(), choice.nodes.end());
  graph.nodes = std::move(nodes);
}

void to_decode(Graph& graph, const TokenChoiceSettings& settings) { to_one_step(graph, settings, false); }

}  // namespace floorline
