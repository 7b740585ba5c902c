#pragma once

#include <span>

#include "tokenizer/tokenizer.h"

namespace floorline {

// The last stage: puts the special tokens around a text, or a text and its pair.
struct PostProcessor {
  // A layout is an encoding in which one token of segment 0 or 1 stands for all of that segment's tokens.
  Encoding single_layout;
  Encoding pair_layout;
  bool trims_offsets = false;      // They leave out the spaces at a token's ends,
  bool keeps_first_space = false;  // but for one that may have been added to the text.

  // Each text between the tokens given, if any.
  static PostProcessor plain(std::optional<int32_t> start_id = {}, std::optional<int32_t> end_id = {});
  static PostProcessor roberta(int32_t cls_id, int32_t sep_id);
  static PostProcessor t5(int32_t end_id);
  static PostProcessor bert(int32_t cls_id, int32_t sep_id);

  Encoding join(std::span<const Encoding> segments, bool add_special_tokens) const;
};

}  // namespace floorline
