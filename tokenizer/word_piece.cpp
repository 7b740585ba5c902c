#include "tokenizer/word_piece.h"

#include "base/error.h"
#include "tokenizer/unicode.h"
#include "tokenizer/vocabulary.h"

namespace floorline {

WordPiece::WordPiece(const Vocabulary& vocabulary, Options options) : options_(std::move(options)) {
  const std::optional<int32_t> id = vocabulary.ids().find(options_.unknown_token);
  if (!id) {
    fail("{}: the unknown token \"{}\" is not among its {} tokens. Use the vocabulary that came with the model.",
         vocabulary.source(), options_.unknown_token, vocabulary.ids().size());
  }
  unknown_id_ = *id;
}

void WordPiece::operator()(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const {
  const std::string_view prefix = options_.continuation_prefix;
  const bool too_long = is_too_long(word);
  pieces.clear();
  for (size_t done = 0; done < word.size();) {
    const auto match = vocabulary.ids().longest_match(word.substr(done), done == 0 ? "" : prefix);
    if (too_long || !match) {
      pieces = {{.id = unknown_id_, .range = byte_range(0, word.size())}};
      return;
    }
    pieces.push_back({.id = match->value, .range = byte_range(done, done + match->bytes)});
    done += match->bytes;
  }
}

bool WordPiece::is_too_long(std::string_view word) const {
  if (word.size() <= options_.most_characters) return false;
  size_t characters = 0;
  for (size_t position = 0; position < word.size(); ++characters) next_character(word, position);
  return characters > options_.most_characters;
}

}  // namespace floorline
