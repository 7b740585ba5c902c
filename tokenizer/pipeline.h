#pragma once

#include <optional>
#include <unordered_set>

#include "tokenizer/added_tokens.h"
#include "tokenizer/post_processor.h"
#include "tokenizer/stages.h"
#include "tokenizer/vocabulary.h"
#include "weights/model_files.h"

namespace floorline {

struct TokenizerPipeline {
  Vocabulary vocabulary;
  Vocabulary added_vocabulary;  // Apart, because the model may not build words from added tokens.

  // The stages, in the order in which a text passes through them.
  AddedTokenFinder raw_tokens;
  Normalizer normalizer;
  AddedTokenFinder normalized_tokens;
  PreTokenizer pre_tokenizer;
  SubwordModel model;
  PostProcessor post_processor;

  // The way back.
  std::vector<Decoder> decoders;
  bool keeps_spaces = false;  // As BPE does, so that there are none to clean up.
  std::unordered_set<int32_t> special_ids;

  TokenRoles roles;
  std::optional<int32_t> pad_id;
  std::optional<int32_t> mask_id;
  std::optional<int> model_max_length;
  bool cuts_from_start = false;
  bool gives_type_ids = false;
};

// Builds what transformers' AutoTokenizer builds from the same files, or refuses them.
TokenizerPipeline load_pipeline(const ModelFiles& files, const TokenizerOptions& options);

}  // namespace floorline
