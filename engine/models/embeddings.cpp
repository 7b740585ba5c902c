#include "engine/models/embeddings.h"

namespace floorline {
namespace {

Value look_up(const Scope& table, Input input, int entries, int width) {
  const Value weight = table.weight(table.parameter("weight", {entries, width}));
  return embedding(table, table.indices(input), weight, {.padding_id = input.padding_id});
}

}  // namespace

Value tied_or_own(const Scope& module, const TiedTable& table, Shape shape) {
  Parameter own = module.parameter("weight", std::move(shape));
  return table.value && !module.weights().stores_apart(own, table.parameter) ? table.value
                                                                             : module.weight(std::move(own));
}

Embedded embed_tokens(const Scope& table, const Scope& decoder, const Config& config, const Network& network, int width,
                      std::optional<int> padding_id, bool is_tied_by_default) {
  Parameter parameter = table.parameter("weight", {network.vocabulary.value, width});
  const bool tied = config.flag("tie_word_embeddings", is_tied_by_default);
  if (tied) parameter.names.push_back((decoder / "weight").name());
  const Value weight = table.weight(parameter);
  return {.hidden = embedding(table, table.indices({Feed::kIds}), weight, {.padding_id = padding_id}),
          .tied_table = tied ? TiedTable{weight, parameter} : TiedTable{}};
}

Value embed_positions(const Scope& table, const Network& network, int width, std::optional<int> padding_id) {
  return look_up(table, {Feed::kPositions, padding_id}, network.positions.value + (padding_id ? *padding_id + 1 : 0),
                 width);
}

Embedded embed_as_bert(const Scope& scope, const Scope& decoder, const Config& config, const Network& network,
                       const EncoderEmbeddings& options) {
  auto [x, tied_table] =
      embed_tokens(scope / "word_embeddings", decoder, config, network, options.width, options.padding_id);
  if (network.token_types)
    x = add(scope, x,
            look_up(scope / "token_type_embeddings", {Feed::kTypeIds}, network.token_types->value, options.width));
  x = add(scope, x,
          embed_positions(scope / "position_embeddings", network, options.width,
                          options.counts_positions_from_padding ? options.padding_id : std::nullopt));
  x = layer_norm(scope / "LayerNorm", x, options.epsilon);
  return {.hidden = dropout(scope / "dropout", x, options.dropout), .tied_table = tied_table};
}

}  // namespace floorline
