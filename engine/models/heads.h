#pragma once

#include <string>

#include "engine/graph/builder.h"
#include "engine/models/embeddings.h"
#include "engine/models/network.h"

namespace floorline {

// The last steps of each head, which architectures share. Each adds the network's outputs, under PyTorch's names.

// "logits", "loss", and "probabilities" where the classes exclude each other.
void classify(const Scope& root, Value logits, Network& network, Criterion criterion = Criterion::kCrossEntropy);
void classify_sequences(const Scope& root, const Config& config, Value logits, Network& network);
void classify_sequences(const Scope& root, const Scope& classifier, const Config& config, Value pooled,
                        Network& network);
void classify_tokens(const Scope& root, const Config& config, Value hidden, Network& network);

// "start_logits", "end_logits" and "loss".
void find_answer_span(const Scope& root, Value hidden, Network& network);

struct OutputLayer {
  Scope scope;
  TiedTable tied_table;
  std::vector<std::string> bias_names;  // If any. The last is its name while they are tied.
  Value fixed_bias;                     // Optional. It is added outside the module.
};

// "logits" over the vocabulary, and "loss": for a causal head, against each next token.
void predict_tokens(const Scope& loss_scope, const OutputLayer& decoder, Value x, Network& network);

[[noreturn]] void refuse_head(const Config& config, const Network& network);

}  // namespace floorline
