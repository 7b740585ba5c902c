#pragma once

#include <string_view>

#include "engine/graph/builder.h"

namespace floorline {

struct StackShape {
  int layers = 0;
  int hidden_size = 0;
  int heads = 0;
  int intermediate_size = 0;
  Function activation = Function::kGeluErf;
  float epsilon = 0;
  float hidden_dropout = 0;
  float attention_dropout = 0;
  float activation_dropout = 0;
};

// What an architecture calls the parts of a layer, relative to the layer. Empty means the layer itself.
struct LayerNames {
  struct OutputBlock {  // Projects back to the hidden size, adds the residual and normalises.
    std::string_view dense;
    std::optional<std::string_view> dropout;
    std::string_view add, norm;
  };
  struct Attending {
    std::string_view query, key, value, attention;
    OutputBlock output;
  };

  Attending self;
  Attending cross;  // Only a decoder's layers have it.
  std::string_view expand, activation;
  OutputBlock after_feed_forward;
};

// Transformer layers that normalise after each residual, as BERT's do: layers / 0, layers / 1, ...
// Given an encoder's result, they are a decoder's: causal, and attending to that too.
Value post_norm_stack(const Scope& layers, const LayerNames& names, const StackShape& shape, Value x,
                      Value encoded = {});

}  // namespace floorline
