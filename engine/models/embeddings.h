#pragma once

#include <optional>

#include "engine/graph/builder.h"
#include "engine/models/network.h"

namespace floorline {

// The token table, if the config ties other modules' weights to it. Else it is empty.
struct TiedTable {
  Value value;
  Parameter parameter;
};

// A module's "weight". As in transformers, one that is stored with values of its own is not tied, whatever the config.
Value tied_or_own(const Scope& module, const TiedTable& table, Shape shape);

struct Embedded {
  Value hidden;
  TiedTable tied_table;
};

// Looks tokens up. A checkpoint may hold a tied table only under the name of the `decoder` that shares it.
Embedded embed_tokens(const Scope& table, const Scope& decoder, const Config& config, const Network& network, int width,
                      std::optional<int> padding_id = {}, bool is_tied_by_default = true);

// With a `padding_id`, positions count on from it as RoBERTa's do, and the table has that many more entries and one.
Value embed_positions(const Scope& table, const Network& network, int width, std::optional<int> padding_id = {});

struct EncoderEmbeddings {
  int width = 0;
  float epsilon = 0;
  float dropout = 0;
  std::optional<int> padding_id;
  bool counts_positions_from_padding = false;
};

// BERT's first module: the normalised sum of a token's entry, its type's (if the network has types) and its position's.
Embedded embed_as_bert(const Scope& scope, const Scope& decoder, const Config& config, const Network& network,
                       const EncoderEmbeddings& options);

}  // namespace floorline
