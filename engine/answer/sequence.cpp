#include "engine/answer/sequence.h"

#include <algorithm>

#include "tokenizer/unicode.h"

namespace floorline {
namespace {

int64_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; });
}

std::string_view text_around(const Token& token, const TextInput& input) {
  return token.segment == 1 ? *input.pair : input.text;
}

// Where its first character starts that is no space. Nothing if it has none.
std::optional<size_t> first_letter(const Token& token, std::string_view text) {
  const std::string_view letters = trim_start(text.substr(token.begin, token.end - token.begin));
  return letters.empty() ? std::nullopt : std::optional(token.end - letters.size());
}

bool has_text_before(const Encoding* encoding, int position) {
  if (!encoding || position == 0 || position >= std::ssize(*encoding)) return false;
  const int segment = (*encoding)[position].segment;
  return segment >= 0 && segment == (*encoding)[position - 1].segment;
}

// Whether the character at `at` goes with the one before it, as an accent or a Thai vowel sign does.
bool extends_cluster(std::string_view text, size_t from, size_t at) {
  while (from < at) from = end_of_cluster(text, from);
  return from > at;
}

}  // namespace

bool Sequence::shares_start(int position) const {
  if (!has_text_before(encoding, position)) return false;
  const Token &token = (*encoding)[position], &previous = (*encoding)[position - 1];
  const std::string_view text = text_around(token, *input);
  const std::optional<size_t> start = first_letter(token, text), previous_start = first_letter(previous, text);
  return start && (previous_start ? start == previous_start : token.word == previous.word);
}

bool Sequence::continues_word(int position) const {
  if (!has_text_before(encoding, position)) return false;
  if (shares_start(position)) return true;
  const Token &token = (*encoding)[position], &previous = (*encoding)[position - 1];
  const std::string_view text = text_around(token, *input);
  const std::optional<size_t> start = first_letter(token, text), previous_start = first_letter(previous, text);
  if (!start || !previous_start) return false;

  size_t before = *start, after = *start;
  const char32_t left = previous_character(text, before), right = next_character(text, after);
  const auto stands_alone = [](char32_t code) { return is_punctuation(code) || is_unspaced(code); };
  if (is_space(left)) return false;
  if (extends_cluster(text, *previous_start, *start)) return true;
  if (stands_alone(left) || stands_alone(right)) return false;
  return token.word == previous.word || (is_mark(left) && is_word_character(right));  // Byte-level BPE splits at marks.
}

TextSpan Sequence::span(int first, int last, float score) const {
  while (continues_word(first)) --first;
  while (continues_word(last + 1)) ++last;
  TextSpan span{.first_token = first, .last_token = last, .score = score};
  if (!encoding) return span;

  const std::string_view text = text_around((*encoding)[first], *input);
  const size_t begin = (*encoding)[first].begin;
  size_t end = (*encoding)[last].end;
  // A byte-level token may run on into the first character of the next word.
  if (has_text_before(encoding, last + 1)) end = std::min(end, first_letter((*encoding)[last + 1], text).value_or(end));

  const std::string_view words = trim_end(trim_start(text.substr(begin, std::max(end, begin) - begin)));
  span.text = words;
  span.start = count_characters(text.substr(0, words.data() - text.data()));
  span.end = span.start + count_characters(words);
  return span;
}

}  // namespace floorline
