#include "tokenizer/split.h"

namespace floorline {

std::vector<Word> PatternSplitter::operator()(std::string_view text, bool /*is_start*/) const {
  using enum SplitBehavior;
  std::vector<Word> words;
  bool follows_match = false;
  const auto append = [&](ByteRange range, bool is_match) {
    const bool joins = (behavior == kContiguous && is_match == follows_match) ||
                       (behavior == kMergedWithPrevious && is_match && !follows_match) ||
                       (behavior == kMergedWithNext && !is_match && follows_match);
    follows_match = is_match;
    if (joins && !words.empty()) {
      words.back().range.end = range.end;
    } else if (behavior != kRemoved || !is_match) {
      words.push_back({range});
    }
  };
  uint32_t position = 0;
  for (const ByteRange match : pattern.matches(text)) {
    if (position < match.begin) append({position, match.begin}, inverts);
    append(match, !inverts);
    position = match.end;
  }
  if (position < text.size()) append(byte_range(position, text.size()), inverts);
  std::erase_if(words, [](const Word& word) { return word.range.begin == word.range.end; });
  return words;
}

std::vector<Word> keep_whole(std::string_view text, bool /*is_start*/) { return {{byte_range(0, text.size())}}; }

PreTokenizer split_in_turn(PreTokenizer first, PreTokenizer second) {
  return [first = std::move(first), second = std::move(second)](std::string_view text, bool is_start) {
    std::vector<Word> words;
    for (const Word& outer : first(text, is_start)) {
      const uint32_t offset = outer.range.begin;
      for (const Word& inner : second(outer.range.of(text), is_start && offset == 0))
        words.push_back({{offset + inner.range.begin, offset + inner.range.end}, inner.gains_space});
    }
    return words;
  };
}

}  // namespace floorline
