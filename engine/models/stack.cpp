#include "engine/models/stack.h"

namespace floorline {
namespace {

struct Stack {
  const LayerNames& names;
  const StackShape& shape;
  Sequences own;
  Value encoded;
  std::optional<Sequences> encoded_sequences;

  Value close(const Scope& layer, const LayerNames::OutputBlock& output, Value x, Value residual) const {
    x = linear(layer / output.dense, x, shape.hidden_size);
    if (output.dropout) x = dropout(layer / *output.dropout, x, shape.hidden_dropout);
    return layer_norm(layer / output.norm, add(layer / output.add, x, residual), shape.epsilon);
  }

  Value attend(const Scope& layer, const LayerNames::Attending& parts, Value x, Value keys,
               AttentionOptions options) const {
    options.heads = shape.heads;
    options.dropout = shape.attention_dropout;
    const Value q = linear(layer / parts.query, x, shape.hidden_size);
    const Value k = linear(layer / parts.key, keys, shape.hidden_size);
    const Value v = linear(layer / parts.value, keys, shape.hidden_size);
    return close(layer, parts.output, attention(layer / parts.attention, q, k, v, own, options), x);
  }

  Value build_layer(const Scope& layer, Value x) const {
    x = attend(layer, names.self, x, x, {.causal = bool(encoded)});
    if (encoded) x = attend(layer, names.cross, x, encoded, {.keys = encoded_sequences});
    const Value expanded = linear(layer / names.expand, x, shape.intermediate_size);
    const Value activated = activation(layer / names.activation, expanded, shape.activation);
    return close(layer, names.after_feed_forward, dropout(layer, activated, shape.activation_dropout), x);
  }
};

}  // namespace

Value post_norm_stack(const Scope& layers, const LayerNames& names, const StackShape& shape, Value x, Value encoded) {
  const Stack stack{names, shape, Sequences(layers, bool(encoded)), encoded,
                    encoded ? std::optional(Sequences(layers)) : std::nullopt};
  for (int i = 0; i < shape.layers; ++i) x = stack.build_layer(layers / i, x);
  return x;
}

}  // namespace floorline
