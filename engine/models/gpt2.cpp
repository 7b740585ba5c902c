#include <cmath>

#include "engine/models/architectures.h"
#include "engine/models/embeddings.h"
#include "engine/models/heads.h"
#include "engine/models/settings.h"

namespace floorline {
namespace {

struct Gpt2Shape {
  int layers = 0;
  int width = 0;
  int heads = 0;
  int inner_width = 0;
  Function activation = Function::kGeluTanh;
  float epsilon = 0;
  bool scale_by_head_size = true;
  bool scale_by_layer = false;
  float attention_dropout = 0;
  float residual_dropout = 0;
};

Gpt2Shape read_gpt2_shape(const Config& config) {
  require_flag(config, "is_causal", true);
  require_flag(config, "is_encoder_decoder", false);
  refuse_attention_windows(config);
  require_flag(config, "add_cross_attention", false);
  const int width = read_width(config, key_in_use(config, "hidden_size", "n_embd"), 768);
  return {.layers = config.integer(key_in_use(config, "num_hidden_layers", "n_layer"), 12, 0, kMaxLayers),
          .width = width,
          .heads = read_heads(config, key_in_use(config, "num_attention_heads", "n_head"), 12, width),
          .inner_width = read_width(config, "n_inner", 4 * width),
          .activation = read_activation(config, "activation_function", "gelu_new"),
          .epsilon = read_fraction(config, "layer_norm_epsilon", 1e-5),
          .scale_by_head_size = config.flag("scale_attn_weights", true),
          .scale_by_layer = config.flag("scale_attn_by_inverse_layer_idx", false),
          .attention_dropout = read_fraction(config, "attn_pdrop", 0.1),
          .residual_dropout = read_fraction(config, "resid_pdrop", 0.1)};
}

// GPT-2's linear layer, whose weight is stored transposed.
Value conv1d(const Scope& scope, Value x, int width) {
  const Weight stored = scope.checked(scope.parameter("weight", {x.width, width}));
  const Value weight = scope.graph().add_weight(swap_axes(stored, x.width, width, {width, x.width}));
  return linear(scope, x, weight, scope.weight(scope.parameter("bias", {width})));
}

float attention_scale(const Gpt2Shape& shape, int layer) {
  const int head_size = shape.width / shape.heads;
  return static_cast<float>(1 / (shape.scale_by_head_size ? std::sqrt(head_size) : 1) /
                            (shape.scale_by_layer ? layer + 1 : 1));
}

Value gpt2_block(const Scope& layers, int layer, const Gpt2Shape& shape, const Sequences& sequences, Value x) {
  const Scope scope = layers / layer, attn = scope / "attn", mlp = scope / "mlp";

  const Value qkv = conv1d(attn / "c_attn", layer_norm(scope / "ln_1", x, shape.epsilon), 3 * shape.width);
  const auto third = [&](int index) { return columns(attn, qkv, index * shape.width, shape.width); };
  const Value context = attention(attn, third(0), third(1), third(2), sequences,
                                  {.heads = shape.heads,
                                   .causal = true,
                                   .scale = attention_scale(shape, layer),
                                   .dropout = shape.attention_dropout});
  const Value attended = conv1d(attn / "c_proj", context, shape.width);
  x = add(scope, dropout(attn / "resid_dropout", attended, shape.residual_dropout), x);

  const Value expanded = conv1d(mlp / "c_fc", layer_norm(scope / "ln_2", x, shape.epsilon), shape.inner_width);
  const Value projected = conv1d(mlp / "c_proj", activation(mlp / "act", expanded, shape.activation), shape.width);
  return add(scope, dropout(mlp / "dropout", projected, shape.residual_dropout), x);
}

}  // namespace

void build_gpt2(const Config& config, const WeightSource& weights, Network& network) {
  if (network.head != Head::kNone && network.head != Head::kCausalLm) refuse_head(config, network);
  const Gpt2Shape shape = read_gpt2_shape(config);
  network.vocabulary = read_table_size(config, "vocab_size", 50257);
  network.positions = read_table_size(config, key_in_use(config, "max_position_embeddings", "n_positions"), 1024);
  const std::vector<int> end_ids = config.integers("eos_token_id", -1, kMaxTableEntries);
  network.end_id = end_ids.empty() ? 50256 : end_ids.front();
  network.refuses_token_types = true;

  const Scope root(network.graph, weights);
  const Scope base = network.head == Head::kNone ? root : root / "transformer";
  const Embedded tokens = embed_tokens(base / "wte", root / "lm_head", config, network, shape.width);
  Value x = add(base, tokens.hidden, embed_positions(base / "wpe", network, shape.width));
  x = dropout(base / "drop", x, read_fraction(config, "embd_pdrop", 0.1));
  const Sequences sequences(base);
  for (int layer = 0; layer < shape.layers; ++layer) x = gpt2_block(base / "h", layer, shape, sequences, x);
  x = layer_norm(base / "ln_f", x, shape.epsilon);

  if (network.head == Head::kNone) return root.output("last_hidden_state", x);
  predict_tokens(root, {root / "lm_head", tokens.tied_table}, x, network);
}

}  // namespace floorline
