// A description is a tokenizer.json.
#pragma once

#include "tokenizer/pipeline.h"
#include "tokenizer/sentence_piece_file.h"
#include "tokenizer/setting.h"

namespace floorline {

inline constexpr std::string_view kUnsupportedTokenizer =
    "This kind of tokenizer is not supported: pass the ids with --tensors.";

// Refuses a model of another type, whose vocabulary could load and give wrong ids.
Setting model_of(const Setting& description, std::string_view type);

// The pieces of a unigram model and its normalizer's map, as its .model file would give them.
SentencePieceFile read_sentence_pieces(const Setting& description);

bool is_byte_level(const Setting& description);

PostProcessor read_post_processor(const Setting& description);

// The vocabulary, and every stage but the added tokens.
void read_stages(const Setting& description, TokenizerPipeline& pipeline);

}  // namespace floorline
