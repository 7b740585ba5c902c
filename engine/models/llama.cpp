// Llama, and its relatives that differ from it only by data.

#include <climits>

#include "base/error.h"
#include "engine/models/architectures.h"
#include "engine/models/embeddings.h"
#include "engine/models/heads.h"
#include "engine/models/rotary_config.h"
#include "engine/models/settings.h"

namespace floorline {
namespace {

enum class Bias { kNever, kAlways, kIfAsked };
enum class Windows { kNone, kOnEveryLayer, kIfAskedOnLaterLayers };

// The numbers are what transformers takes for a key that is left out. A 0 follows from the other sizes.
struct LlamaDialect {
  Bias qkv_bias = Bias::kNever;
  Bias output_bias = Bias::kNever;
  Bias mlp_bias = Bias::kNever;
  bool normalizes_heads = false;
  Windows windows = Windows::kNone;
  int vocabulary = 32000;
  int positions = 0;
  int inner_width = 0;
  int kv_heads = 0;
  int head_size = 0;
};

struct LlamaShape {
  int width = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_size = 0;
  int inner_width = 0;
  Function activation = Function::kSilu;
  float epsilon = 0;
  float attention_dropout = 0;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool normalizes_heads = false;
};

LlamaShape read_llama_shape(const Config& config, const LlamaDialect& dialect) {
  require_flag(config, "is_causal", true);
  require_flag(config, "is_encoder_decoder", false);
  const auto has = [&](Bias bias, std::string_view key) {
    return bias == Bias::kIfAsked ? config.flag(key, false) : bias == Bias::kAlways;
  };
  const int width = read_width(config, "hidden_size", 4096), heads = read_width(config, "num_attention_heads", 32);
  const bool has_own_kv_heads = dialect.kv_heads > 0 && !config.is_null("num_key_value_heads");
  const LlamaShape shape{
      .width = width,
      .heads = heads,
      .kv_heads = read_width(config, "num_key_value_heads", has_own_kv_heads ? dialect.kv_heads : heads),
      .head_size = read_width(config, "head_dim", dialect.head_size > 0 ? dialect.head_size : width / heads),
      .inner_width = read_width(config, "intermediate_size", dialect.inner_width),
      .activation = read_activation(config, "hidden_act", "silu"),
      .epsilon = read_fraction(config, "rms_norm_eps", 1e-6),
      .attention_dropout = read_fraction(config, "attention_dropout", 0),
      .qkv_bias = has(dialect.qkv_bias, "attention_bias"),
      .output_bias = has(dialect.output_bias, "attention_bias"),
      .mlp_bias = has(dialect.mlp_bias, "mlp_bias"),
      .normalizes_heads = dialect.normalizes_heads};
  if (heads % shape.kv_heads != 0)
    fail("{}: \"num_key_value_heads\": expected a divisor of the {} heads, found {}.", config.source(), heads,
         shape.kv_heads);
  if (shape.head_size == 0 || shape.head_size % 2 != 0 || int64_t{heads} * shape.head_size > kMaxWidth)
    fail("{}: \"head_dim\": expected an even size, and at most {} for all {} heads, found {}.", config.source(),
         kMaxWidth, heads, shape.head_size);
  return shape;
}

// Each layer's sliding window, or 0.
std::vector<int> read_windows(const Config& config, Windows windows) {
  const int layers = config.integer("num_hidden_layers", 32, 0, kMaxLayers);
  if (windows == Windows::kNone) return refuse_attention_windows(config), std::vector<int>(layers);
  refuse_key(config, "attention_chunk_size", "Attention is not cut into chunks.");
  const bool is_asked = windows == Windows::kOnEveryLayer || config.flag("use_sliding_window", false);
  const int size =
      is_asked && !config.is_null("sliding_window") ? config.integer("sliding_window", 4096, 1, INT_MAX) : 0;
  const int first = windows == Windows::kOnEveryLayer ? 0 : config.integer("max_window_layers", 28, INT_MIN, INT_MAX);

  const std::vector<std::string> types = config.texts("layer_types");
  if (config.has("layer_types") && std::ssize(types) != layers)
    fail("{}: \"layer_types\": expected one for each of {} layers, found {}.", config.source(), layers, types.size());
  std::vector<int> sizes(layers);
  for (int i = 0; i < layers; ++i) {
    if (!types.empty() && types[i] != "full_attention" && (types[i] != "sliding_attention" || size == 0))
      fail("{}: \"layer_types\": expected full_attention, or sliding_attention with a window in use, found \"{}\".",
           config.source(), types[i]);
    if (types.empty() ? i >= first : types[i] == "sliding_attention") sizes[i] = size;
  }
  return sizes;
}

struct LlamaStack {
  LlamaShape shape;
  Sequences sequences;
  Value cos_sin;

  Value attend(const Scope& scope, Value x, int window) const {
    const auto project = [&](std::string_view name, int heads) {
      return linear(scope / name, x, heads * shape.head_size, shape.qkv_bias);
    };
    const auto normalize_heads = [&](std::string_view name, Value heads) {
      return shape.normalizes_heads ? rms_norm(scope / name, heads, shape.epsilon, shape.head_size) : heads;
    };
    Value q = normalize_heads("q_norm", project("q_proj", shape.heads));
    Value k = normalize_heads("k_norm", project("k_proj", shape.kv_heads));
    const Value v = project("v_proj", shape.kv_heads);
    q = rotary(scope, q, cos_sin);
    k = rotary(scope, k, cos_sin);
    const AttentionOptions options{
        .heads = shape.heads, .causal = true, .dropout = shape.attention_dropout, .window = window};
    return linear(scope / "o_proj", attention(scope, q, k, v, sequences, options), shape.width, shape.output_bias);
  }

  Value feed_forward(const Scope& scope, Value x) const {
    const Value gate = linear(scope / "gate_proj", x, shape.inner_width, shape.mlp_bias);
    const Value activated = activation(scope / "act_fn", gate, shape.activation);
    const Value up = linear(scope / "up_proj", x, shape.inner_width, shape.mlp_bias);
    return linear(scope / "down_proj", multiply(scope, activated, up), shape.width, shape.mlp_bias);
  }

  Value build_layer(const Scope& scope, Value x, int window) const {
    x = add(scope, attend(scope / "self_attn", rms_norm(scope / "input_layernorm", x, shape.epsilon), window), x);
    return add(scope, feed_forward(scope / "mlp", rms_norm(scope / "post_attention_layernorm", x, shape.epsilon)), x);
  }
};

void add_llama_head(const Scope& root, const Config& config, Value x, const TiedTable& tied_table, Network& network) {
  const auto score = [&](Value hidden, bool has_bias) {
    network.labels = config.labels(2);
    return linear(root / "score", hidden, static_cast<int>(network.labels.size()), has_bias);
  };
  switch (network.head) {
    case Head::kNone: return root.output("last_hidden_state", x);
    case Head::kCausalLm: return predict_tokens(root, {root / "lm_head", tied_table}, x, network);
    case Head::kSequenceClassification: {
      const Input last{Feed::kLastUnpadded, config.has("pad_token_id")
                                                ? std::optional(config.integer("pad_token_id", 0, INT_MIN, INT_MAX))
                                                : std::nullopt};
      return classify_sequences(root, config, one_of_each_sequence(root, score(x, false), last), network);
    }
    case Head::kTokenClassification: {
      const float rate = read_fraction(config, key_in_use(config, "classifier_dropout", "hidden_dropout"), 0.1);
      return classify(root, score(dropout(root / "dropout", x, rate), config.flag("token_classification_bias", true)),
                      network);
    }
    default: refuse_head(config, network);
  }
}

void build_as_llama(const LlamaDialect& dialect, const Config& config, const WeightSource& weights, Network& network) {
  const LlamaShape shape = read_llama_shape(config, dialect);
  const std::vector<int> windows = read_windows(config, dialect.windows);
  network.vocabulary = read_table_size(config, "vocab_size", dialect.vocabulary);
  network.positions = read_table_size(config, "max_position_embeddings", dialect.positions);
  if (const std::vector<int> ends = config.integers("eos_token_id", -1, kMaxTableEntries); !ends.empty())
    network.end_id = ends.front();
  for (const int window : windows)
    if (window > 0) network.window = window;
  network.trains = false;
  const RotaryFrequencies turns = read_rotary(config, shape.head_size, network.positions.value);

  const Scope root(network.graph, weights);
  const Scope base = network.head == Head::kNone ? root : root / "model";
  auto [x, tied_table] = embed_tokens(base / "embed_tokens", root / "lm_head", config, network, shape.width, {}, false);
  const LlamaStack stack{shape, Sequences(base), rotary_angles(base / "rotary_emb", turns.frequencies, turns.scale)};
  for (int i = 0; i < std::ssize(windows); ++i) x = stack.build_layer(base / "layers" / i, x, windows[i]);
  add_llama_head(root, config, rms_norm(base / "norm", x, shape.epsilon), tied_table, network);
}

}  // namespace

void build_llama(const Config& config, const WeightSource& weights, Network& network) {
  constexpr Bias kAsked = Bias::kIfAsked;
  build_as_llama(
      {.qkv_bias = kAsked, .output_bias = kAsked, .mlp_bias = kAsked, .positions = 2048, .inner_width = 11008}, config,
      weights, network);
}

void build_mistral(const Config& config, const WeightSource& weights, Network& network) {
  build_as_llama({.windows = Windows::kOnEveryLayer, .positions = 131072, .inner_width = 14336, .kv_heads = 8}, config,
                 weights, network);
}

void build_qwen2(const Config& config, const WeightSource& weights, Network& network) {
  build_as_llama({.qkv_bias = Bias::kAlways,
                  .windows = Windows::kIfAskedOnLaterLayers,
                  .vocabulary = 151936,
                  .positions = 32768,
                  .inner_width = 22016,
                  .kv_heads = 32},
                 config, weights, network);
}

void build_qwen3(const Config& config, const WeightSource& weights, Network& network) {
  build_as_llama({.qkv_bias = Bias::kIfAsked,
                  .output_bias = Bias::kIfAsked,
                  .normalizes_heads = true,
                  .windows = Windows::kIfAskedOnLaterLayers,
                  .vocabulary = 151936,
                  .positions = 32768,
                  .inner_width = 22016,
                  .kv_heads = 32,
                  .head_size = 128},
                 config, weights, network);
}

}  // namespace floorline
