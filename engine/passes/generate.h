#pragma once

#include "engine/passes/token_choice.h"

namespace floorline {

// Both turn the graph of a language model, whose last op gives its logits, into one that chooses each sequence's next
// token. They declare the same state, so that the second carries on from the first.

// Reads whole prompts and fills the KV cache. Only the last token of each gets logits. Where there is an encoder, that
// reads the prompts, and the decoder takes its first step, from the token that the state holds as last chosen.
void to_prefill(Graph& graph, const TokenChoiceSettings& settings);

// Takes one token for each beam: the one last chosen. It has no inputs, and no encoder.
void to_decode(Graph& graph, const TokenChoiceSettings& settings);

}  // namespace floorline
