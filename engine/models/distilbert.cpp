#include "engine/models/architectures.h"
#include "engine/models/embeddings.h"
#include "engine/models/heads.h"
#include "engine/models/settings.h"
#include "engine/models/stack.h"

namespace floorline {
namespace {

constexpr LayerNames kDistilBertNames{
    .self = {"attention.q_lin",
             "attention.k_lin",
             "attention.v_lin",
             "attention",
             {"attention.out_lin", std::nullopt, "", "sa_layer_norm"}},
    .expand = "ffn.lin1",
    .activation = "ffn.activation",
    .after_feed_forward = {"ffn.lin2", "ffn.dropout", "", "output_layer_norm"},
};

StackShape read_distilbert_shape(const Config& config) {
  require_flag(config, "is_causal", false);
  const int hidden_size = read_width(config, key_in_use(config, "hidden_size", "dim"), 768);
  return {.layers = config.integer(key_in_use(config, "num_hidden_layers", "n_layers"), 6, 0, kMaxLayers),
          .hidden_size = hidden_size,
          .heads = read_heads(config, key_in_use(config, "num_attention_heads", "n_heads"), 12, hidden_size),
          .intermediate_size = read_width(config, "hidden_dim", 3072),
          .activation = read_activation(config, "activation", "gelu"),
          .epsilon = 1e-12F,
          .hidden_dropout = read_fraction(config, "dropout", 0.1),
          .attention_dropout = read_fraction(config, "attention_dropout", 0.1)};
}

Value pre_classifier(const Scope& root, Value hidden) {
  return activation(root, linear(root / "pre_classifier", one_of_each_sequence(root, hidden), hidden.width),
                    Function::kRelu);
}

Value vocab_transform(const Scope& root, const StackShape& shape, Value hidden) {
  const Value projected = linear(root / "vocab_transform", hidden, shape.hidden_size);
  return layer_norm(root / "vocab_layer_norm", activation(root / "activation", projected, shape.activation),
                    shape.epsilon);
}

}  // namespace

void build_distilbert(const Config& config, const WeightSource& weights, Network& network) {
  const StackShape shape = read_distilbert_shape(config);
  network.vocabulary = read_table_size(config, "vocab_size", 30522);
  network.positions = read_table_size(config, "max_position_embeddings", 512);

  const Scope root(network.graph, weights);
  const Scope base = network.head == Head::kNone ? root : root / "distilbert";
  const Scope decoder = root / "vocab_projector";
  const Embedded embedded = embed_as_bert(base / "embeddings", decoder, config, network,
                                          {.width = shape.hidden_size,
                                           .epsilon = shape.epsilon,
                                           .dropout = shape.hidden_dropout,
                                           .padding_id = read_padding_id(config, 0, network.vocabulary)});
  const Value hidden = post_norm_stack(base / "transformer.layer", kDistilBertNames, shape, embedded.hidden);

  const auto drop = [&](Value x, std::string_view key, double fallback) {
    return dropout(root / "dropout", x, read_fraction(config, key, fallback));
  };
  switch (network.head) {
    case Head::kNone: return root.output("last_hidden_state", hidden);
    case Head::kSequenceClassification:
      return classify_sequences(root, root / "classifier", config,
                                drop(pre_classifier(root, hidden), "seq_classif_dropout", 0.2), network);
    case Head::kTokenClassification: return classify_tokens(root, config, drop(hidden, "dropout", 0.1), network);
    case Head::kQuestionAnswering: return find_answer_span(root, drop(hidden, "qa_dropout", 0.1), network);
    case Head::kMaskedLm:
      return predict_tokens(root / "mlm_loss_fct", {decoder, embedded.tied_table, {(decoder / "bias").name()}},
                            vocab_transform(root, shape, hidden), network);
    default: refuse_head(config, network);
  }
}

}  // namespace floorline
