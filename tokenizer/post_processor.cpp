#include "tokenizer/post_processor.h"

namespace floorline {
namespace {

constexpr Token kTextPart{.type_id = 0, .segment = 0};
constexpr Token kPair{.type_id = 1, .segment = 1};
constexpr Token kUntypedPair{.type_id = 0, .segment = 1};

}  // namespace

PostProcessor PostProcessor::plain(std::optional<int32_t> start_id, std::optional<int32_t> end_id) {
  const auto append = [&](Encoding layout, const Token& text) {
    if (start_id) layout.push_back({.id = *start_id, .type_id = text.type_id});
    layout.push_back(text);
    if (end_id) layout.push_back({.id = *end_id, .type_id = text.type_id});
    return layout;
  };
  return {.single_layout = append({}, kTextPart), .pair_layout = append(append({}, kTextPart), kPair)};
}

PostProcessor PostProcessor::roberta(int32_t cls_id, int32_t sep_id) {
  const Token cls{.id = cls_id}, sep{.id = sep_id};
  return {.single_layout = {cls, kTextPart, sep}, .pair_layout = {cls, kTextPart, sep, sep, kUntypedPair, sep}};
}

PostProcessor PostProcessor::t5(int32_t end_id) {
  const Token end{.id = end_id};
  return {.single_layout = {kTextPart, end}, .pair_layout = {kTextPart, end, kUntypedPair, end}};
}

PostProcessor PostProcessor::bert(int32_t cls_id, int32_t sep_id) {
  const Token cls{.id = cls_id}, sep{.id = sep_id}, second_sep{.id = sep_id, .type_id = 1};
  return {.single_layout = {cls, kTextPart, sep}, .pair_layout = {cls, kTextPart, sep, kPair, second_sep}};
}

Encoding PostProcessor::join(std::span<const Encoding> segments, bool add_special_tokens) const {
  const Encoding& layout = segments.size() == 1 ? single_layout : pair_layout;
  Encoding joined;
  joined.reserve(layout.size() + segments.front().size() + (segments.size() == 1 ? 0 : segments[1].size()));
  for (const Token& slot : layout) {
    if (slot.segment < 0) {
      if (add_special_tokens) joined.push_back(slot);
      continue;
    }
    for (Token token : segments[slot.segment]) {
      token.segment = slot.segment;
      token.type_id = slot.type_id;
      joined.push_back(token);
    }
  }
  return joined;
}

}  // namespace floorline
