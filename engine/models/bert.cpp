// BERT, and RoBERTa and XLM-RoBERTa, which have its layers.

#include "base/error.h"
#include "engine/models/architectures.h"
#include "engine/models/embeddings.h"
#include "engine/models/heads.h"
#include "engine/models/settings.h"
#include "engine/models/stack.h"

namespace floorline {
namespace {

constexpr LayerNames kBertNames{
    .self = {"attention.self.query",
             "attention.self.key",
             "attention.self.value",
             "attention.self",
             {"attention.output.dense", "attention.output.dropout", "attention.output", "attention.output.LayerNorm"}},
    .expand = "intermediate.dense",
    .activation = "intermediate.intermediate_act_fn",
    .after_feed_forward = {"output.dense", "output.dropout", "output", "output.LayerNorm"},
};

StackShape read_bert_shape(const Config& config) {
  require_text(config, "position_embedding_type", "absolute");
  require_flag(config, "is_decoder", false);
  require_flag(config, "is_causal", false);
  require_flag(config, "add_cross_attention", false);
  const int hidden_size = read_width(config, "hidden_size", 768);
  return {.layers = config.integer("num_hidden_layers", 12, 0, kMaxLayers),
          .hidden_size = hidden_size,
          .heads = read_heads(config, "num_attention_heads", 12, hidden_size),
          .intermediate_size = read_width(config, "intermediate_size", 3072),
          .activation = read_activation(config, "hidden_act", "gelu"),
          .epsilon = read_fraction(config, "layer_norm_eps", 1e-12),
          .hidden_dropout = read_fraction(config, "hidden_dropout_prob", 0.1),
          .attention_dropout = read_fraction(config, "attention_probs_dropout_prob", 0.1)};
}

// All that the three differ in. Names are relative to the root, and an empty one means the enclosing module.
struct Dialect {
  struct Classifier {
    std::string_view pooler, activation, dropout, output;
    bool drops_before_pooler = false;
  };
  struct MaskedLm {
    std::string_view transform, activation, norm, decoder, bias;
    std::optional<Function> function;  // By default, the layers'.
  };

  std::string_view base;
  int default_vocabulary = 0;
  bool counts_positions_from_padding = false;
  Classifier classifier;
  MaskedLm masked_lm;
};

constexpr Dialect kBert{
    .base = "bert",
    .default_vocabulary = 30522,
    .classifier = {.pooler = "bert.pooler", .activation = "activation", .dropout = "dropout", .output = "classifier"},
    .masked_lm = {.transform = "cls.predictions.transform",
                  .activation = "transform_act_fn",
                  .norm = "LayerNorm",
                  .decoder = "cls.predictions.decoder",
                  .bias = "cls.predictions.bias"},
};

constexpr Dialect roberta(int default_vocabulary) {
  return {
      .base = "roberta",
      .default_vocabulary = default_vocabulary,
      .counts_positions_from_padding = true,
      .classifier = {.pooler = "classifier",
                     .dropout = "classifier.dropout",
                     .output = "classifier.out_proj",
                     .drops_before_pooler = true},
      .masked_lm = {.transform = "lm_head",
                    .norm = "layer_norm",
                    .decoder = "lm_head.decoder",
                    .bias = "lm_head.bias",
                    .function = Function::kGeluErf},
  };
}

// The table's entries up to the padding id's are no positions.
int reserve_padding_positions(const Config& config, Limit& positions) {
  const int padding_id = config.integer("pad_token_id", 1, 0, kMaxTableEntries);
  if (positions.value <= padding_id + 1)
    fail("{}: expected more than \"pad_token_id\" + 1, which is {}, found {}.", positions.origin, padding_id + 1,
         positions.value);
  positions = {.value = positions.value - padding_id - 1,
               .origin = fmt::format("{}, less {}", positions.origin, padding_id + 1)};
  return padding_id;
}

Value pool_first_tokens(const Scope& scope, std::string_view activation_name, Value hidden, float dropout_rate = 0) {
  const Value first = dropout(scope / "dropout", one_of_each_sequence(scope, hidden), dropout_rate);
  const Value projected = linear(scope / "dense", first, hidden.width);
  return activation(scope / activation_name, projected, Function::kTanh);
}

void fill_masks(const Scope& root, const Dialect::MaskedLm& names, const StackShape& shape, Value hidden,
                const TiedTable& tied_table, Network& network) {
  const Scope transform = root / names.transform, decoder = root / names.decoder;
  Value x = linear(transform / "dense", hidden, shape.hidden_size);
  x = activation(transform / names.activation, x, names.function.value_or(shape.activation));
  x = layer_norm(transform / names.norm, x, shape.epsilon);
  predict_tokens(root, {decoder, tied_table, {(decoder / "bias").name(), std::string(names.bias)}}, x, network);
}

void build_dialect(const Dialect& dialect, const Config& config, const WeightSource& weights, Network& network) {
  const StackShape shape = read_bert_shape(config);
  network.vocabulary = read_table_size(config, "vocab_size", dialect.default_vocabulary);
  network.positions = read_table_size(config, "max_position_embeddings", 512);
  network.token_types = read_table_size(config, "type_vocab_size", 2);
  const EncoderEmbeddings embeddings{.width = shape.hidden_size,
                                     .epsilon = shape.epsilon,
                                     .dropout = shape.hidden_dropout,
                                     .padding_id = dialect.counts_positions_from_padding
                                                       ? reserve_padding_positions(config, network.positions)
                                                       : read_padding_id(config, 0, network.vocabulary),
                                     .counts_positions_from_padding = dialect.counts_positions_from_padding};
  const float classifier_dropout = read_fraction(config, "classifier_dropout", shape.hidden_dropout);

  const Scope root(network.graph, weights);
  const Scope base = network.head == Head::kNone ? root : root / dialect.base;
  const Embedded embedded =
      embed_as_bert(base / "embeddings", root / dialect.masked_lm.decoder, config, network, embeddings);
  const Value hidden = post_norm_stack(base / "encoder.layer", kBertNames, shape, embedded.hidden);

  switch (network.head) {
    case Head::kNone:
      root.output("last_hidden_state", hidden);
      // A checkpoint saved for a head that reads every token has no pooler.
      if (base.has(base.parameter("pooler.dense.weight", {})))
        root.output("pooler_output", pool_first_tokens(base / "pooler", "activation", hidden));
      return;
    case Head::kSequenceClassification: {
      const Dialect::Classifier& names = dialect.classifier;
      const Value pooled = pool_first_tokens(root / names.pooler, names.activation, hidden,
                                             names.drops_before_pooler ? classifier_dropout : 0);
      base.returns(hidden);
      return classify_sequences(root, root / names.output, config,
                                dropout(root / names.dropout, pooled, classifier_dropout), network);
    }
    case Head::kTokenClassification:
      return classify_tokens(root, config, dropout(root / "dropout", hidden, classifier_dropout), network);
    case Head::kQuestionAnswering: return find_answer_span(root, hidden, network);
    case Head::kMaskedLm: return fill_masks(root, dialect.masked_lm, shape, hidden, embedded.tied_table, network);
    default: refuse_head(config, network);
  }
}

}  // namespace

void build_bert(const Config& config, const WeightSource& weights, Network& network) {
  build_dialect(kBert, config, weights, network);
}

void build_roberta(const Config& config, const WeightSource& weights, Network& network) {
  build_dialect(roberta(50265), config, weights, network);
}

void build_xlm_roberta(const Config& config, const WeightSource& weights, Network& network) {
  build_dialect(roberta(30522), config, weights, network);
}

}  // namespace floorline
