#include <cmath>

#include "base/error.h"
#include "engine/models/architectures.h"
#include "engine/models/embeddings.h"
#include "engine/models/heads.h"
#include "engine/models/settings.h"
#include "engine/models/stack.h"

namespace floorline {
namespace {

constexpr int kUnusedPositions = 2;  // At the start of each table.

constexpr LayerNames kBartNames{
    .self = {"self_attn.q_proj",
             "self_attn.k_proj",
             "self_attn.v_proj",
             "self_attn",
             {"self_attn.out_proj", "", "", "self_attn_layer_norm"}},
    .cross = {"encoder_attn.q_proj",
              "encoder_attn.k_proj",
              "encoder_attn.v_proj",
              "encoder_attn",
              {"encoder_attn.out_proj", "", "", "encoder_attn_layer_norm"}},
    .expand = "fc1",
    .activation = "activation_fn",
    .after_feed_forward = {"fc2", "", "", "final_layer_norm"},
};

StackShape read_bart_shape(const Config& config, const std::string& side) {
  const std::string layers = side + "_layers", heads = side + "_attention_heads";
  const bool is_encoder = side == "encoder";
  const int width = read_width(config, key_in_use(config, "hidden_size", "d_model"), 1024);
  return {.layers = config.integer(is_encoder ? key_in_use(config, "num_hidden_layers", layers) : layers, 12,
                                   is_encoder ? 0 : 1, kMaxLayers),
          .hidden_size = width,
          .heads = read_heads(config, is_encoder ? key_in_use(config, "num_attention_heads", heads) : heads, 16, width),
          .intermediate_size = read_width(config, side + "_ffn_dim", 4096),
          .activation = read_activation(config, "activation_function", "gelu"),
          .epsilon = 1e-5F,
          .hidden_dropout = read_fraction(config, "dropout", 0.1),
          .attention_dropout = read_fraction(config, "attention_dropout", 0),
          .activation_dropout = read_fraction(config, "activation_dropout", 0)};
}

// Generation reads the whole of a list for itself.
int read_token_id(const Config& config, std::string_view key, int fallback, const Network& network) {
  const std::vector<int> ids = config.integers(key, 0, kMaxTableEntries);
  const bool may_be_several = key == "eos_token_id" && !network.reads_end_tokens();
  const int id = may_be_several && !ids.empty() ? ids.front() : config.integer(key, fallback, 0, kMaxTableEntries);
  if (id >= network.vocabulary.value)
    fail("{}: \"{}\": expected less than the vocabulary's {}, found {}.", config.source(), key,
         network.vocabulary.value, id);
  return id;
}

// A checkpoint may hold the tied table under any one of its four names.
TiedTable shared_table(const Scope& base, const Network& network, int width) {
  Parameter table = base.parameter("shared.weight", {network.vocabulary.value, width});
  table.names.insert(table.names.end(),
                     {"encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "lm_head.weight"});
  return {base.weight(table), table};
}

// The encoder, or with its result the decoder.
Value bart_side(const Scope& side, const Config& config, const Network& network, const TiedTable& tied_table,
                Value encoded = {}) {
  const bool of_decoder = bool(encoded);
  const StackShape shape = read_bart_shape(config, of_decoder ? "decoder" : "encoder");
  const auto look_up = [&](const Scope& scope, Feed feed, const TiedTable& tied, int entries,
                           const EmbeddingOptions& options) {
    const Value table = tied_or_own(scope, tied, {entries, shape.hidden_size});
    return embedding(scope, scope.indices({.feed = feed, .of_decoder = of_decoder}), table, options);
  };

  const float scale = config.flag("scale_embedding", false) ? std::sqrt(static_cast<float>(shape.hidden_size)) : 1;
  const Value tokens = look_up(side / "embed_tokens", Feed::kIds, tied_table, network.vocabulary.value,
                               {.scale = scale, .padding_id = network.decoder->padding_id});
  const Value positions = look_up(side / "embed_positions", Feed::kPositions, {},
                                  network.positions.value + kUnusedPositions, {.offset = kUnusedPositions});
  const Value x = layer_norm(side / "layernorm_embedding", add(side, tokens, positions), shape.epsilon);
  return post_norm_stack(side / "layers", kBartNames, shape, dropout(side, x, shape.hidden_dropout), encoded);
}

// A buffer of shape [1, vocabulary], which is zeros where a checkpoint lacks it.
Value final_logits_bias(const Scope& root, const Network& network) {
  const Parameter parameter = root.parameter("final_logits_bias", {1, network.vocabulary.value});
  if (!root.has(parameter)) return {};
  Weight bias = root.checked(parameter);
  bias.shape = {network.vocabulary.value};
  bias.is_trained = false;
  return root.graph().add_weight(std::move(bias));
}

void classify_by_end_tokens(const Scope& root, const Config& config, Value hidden, Network& network) {
  const Scope head = root / "classification_head";
  const float rate = read_fraction(config, "classifier_dropout", 0);
  Value x = dropout(head / "dropout", one_of_each_sequence(root, hidden, {Feed::kEndTokens}), rate);
  x = activation(head, linear(head / "dense", x, hidden.width), Function::kTanh);
  classify_sequences(root, head / "out_proj", config, dropout(head / "dropout", x, rate), network);
}

void check_bart_settings(const Config& config, Network& network) {
  require_flag(config, "is_encoder_decoder", true);
  refuse_key(config, "is_causal", "The decoder is always causal, and the encoder never.");
  refuse_attention_windows(config);
  for (const char* key : {"encoder_layerdrop", "decoder_layerdrop"})
    if (read_fraction(config, key, 0) > 0)
      network.why_no_dropout = fmt::format("{}: \"{}\": LayerDrop is not supported", config.source(), key);
}

}  // namespace

void build_bart(const Config& config, const WeightSource& weights, Network& network) {
  if (network.head != Head::kNone && network.head != Head::kSeq2SeqLm && network.head != Head::kSequenceClassification)
    refuse_head(config, network);
  check_bart_settings(config, network);
  network.vocabulary = read_table_size(config, "vocab_size", 50265);
  network.positions = read_table_size(config, "max_position_embeddings", 1024);
  network.decoder = {.start_id = read_token_id(config, "decoder_start_token_id", 2, network),
                     .padding_id = read_token_id(config, "pad_token_id", 1, network)};
  network.end_id = read_token_id(config, "eos_token_id", 2, network);
  network.refuses_token_types = true;

  const Scope root(network.graph, weights);
  const Scope base = network.head == Head::kNone ? root : root / "model";
  const int width = read_bart_shape(config, "encoder").hidden_size;
  const TiedTable table = config.flag("tie_word_embeddings", true) ? shared_table(base, network, width) : TiedTable{};
  const Value encoded = bart_side(base / "encoder", config, network, table);
  const Value hidden = bart_side(base / "decoder", config, network, table, encoded);

  if (network.head == Head::kNone) return root.output("last_hidden_state", hidden);
  if (network.head == Head::kSequenceClassification) return classify_by_end_tokens(root, config, hidden, network);
  predict_tokens(root, {.scope = root / "lm_head", .tied_table = table, .fixed_bias = final_logits_bias(root, network)},
                 hidden, network);
}

}  // namespace floorline
