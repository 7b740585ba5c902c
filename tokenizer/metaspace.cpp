#include "tokenizer/metaspace.h"

#include "tokenizer/unicode.h"

namespace floorline {

std::string with_spaces_marked(std::string_view text) {
  std::string marked;
  for (const char& byte : text) marked += byte == ' ' ? kSpaceMark : std::string_view(&byte, 1);
  return marked;
}

std::vector<Word> MetaspaceSplitter::operator()(std::string_view text, bool is_start) const {
  std::vector<Word> words;
  bool in_word = false;
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const char32_t code = next_character(text, position);
    const bool is_dropped = drops_whitespace && is_space(code);
    const bool is_mark = code == U' ' || text.substr(begin).starts_with(kSpaceMark);
    if (!is_dropped) {
      const bool adds_space =
          scheme == SpaceScheme::kAlways || (scheme == SpaceScheme::kFirst && is_start && begin == 0);
      if ((is_mark && splits) || !in_word) words.push_back({byte_range(begin, begin), adds_space && !is_mark});
      words.back().range.end = position;
    }
    in_word = !is_dropped;
  }
  return words;
}

std::string MetaspaceDecoder::operator()(std::string_view piece, bool is_first) const {
  std::string text;
  for (size_t mark = 0; (mark = piece.find(kSpaceMark)) != std::string_view::npos;) {
    text.append(piece, 0, mark).append(is_first && drops_first_space ? "" : " ");
    piece.remove_prefix(mark + kSpaceMark.size());
  }
  return text += piece;
}

}  // namespace floorline
