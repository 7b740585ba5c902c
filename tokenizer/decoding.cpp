#include "tokenizer/decoding.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "tokenizer/normalizers.h"

namespace floorline {

// Each phrase has its own pass, in transformers' order, since one may leave a match for the next.
std::string SpaceCloser::pass(std::string text, bool is_last) {
  for (size_t i = 0; i < kPhrases.size(); ++i) {
    const std::string_view phrase = kPhrases[i];
    const std::string input = held_[i] + text;
    text.clear();
    std::string_view rest = input;
    while (!rest.empty()) {
      if (rest.starts_with(phrase)) {
        std::ranges::remove_copy(phrase, std::back_inserter(text), ' ');
        rest.remove_prefix(phrase.size());
      } else if (is_last || !phrase.starts_with(rest)) {
        text += rest.front();
        rest.remove_prefix(1);
      } else {
        break;
      }
    }
    held_[i] = rest;
  }
  return text;
}

void SpaceCloser::operator()(std::vector<std::string>& pieces, bool are_last) {
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  pieces.assign(1, pass(std::move(text), are_last));
}

std::string WordJoiner::operator()(std::string_view piece, bool is_first) const {
  const bool continues = !is_first && continuation_prefix && piece.starts_with(*continuation_prefix);
  std::string text(is_first || continues ? "" : " ");
  text += piece.substr(continues ? continuation_prefix->size() : 0);
  return closes_spaces ? SpaceCloser().pass(std::move(text), /*is_last=*/true) : text;
}

Decoder decode_each(std::function<std::string(std::string_view piece, bool is_first)> rewrite) {
  return [rewrite = std::move(rewrite), is_first = true](std::vector<std::string>& pieces, bool /*are_last*/) mutable {
    for (std::string& piece : pieces) piece = rewrite(piece, std::exchange(is_first, false));
  };
}

Decoder replace_in_each(Pattern pattern, std::string replacement) {
  return decode_each([replacer = Replacer{std::move(pattern), std::move(replacement)}](
                         std::string_view piece, bool /*is_first*/) { return replacer(piece).text; });
}

void Stripper::operator()(std::vector<std::string>& pieces, bool are_last) {
  for (std::string& piece : pieces) {
    piece.insert(0, held);
    std::string_view kept = piece;
    size_t left = from_start;
    for (; left > 0 && kept.starts_with(character); --left) kept.remove_prefix(character.size());
    const std::string_view with_end = kept;
    for (size_t i = 0; i < from_end && kept.ends_with(character); ++i) kept.remove_suffix(character.size());
    if (is_fused) {
      from_start = with_end.empty() ? left : 0;
      held = with_end.substr(kept.size());
    }
    piece = std::string(kept);
  }
  if (are_last) held.clear();
}

}  // namespace floorline
