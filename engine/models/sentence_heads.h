#pragma once

#include "engine/models/sentence_folder.h"

namespace floorline {

// What sentence-transformers makes of a transformer's outputs. `folder` is null for a plain checkpoint.

// Adds "sentence_embedding" to a network that has no head: by the folder's modules, or else as the tokens' mean.
void embed_sentences(const SentenceFolder* folder, const WeightSource& weights, Network& network);

// If a classifier was saved by CrossEncoder, has it read texts and score them as that does.
void score_as_saved(const SentenceFolder* folder, const Config& config, Network& network);

}  // namespace floorline
