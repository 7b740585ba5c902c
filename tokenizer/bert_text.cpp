#include "tokenizer/bert_text.h"

#include <algorithm>

#include "tokenizer/unicode.h"

namespace floorline {
namespace {

struct Character {
  char32_t code = 0;
  ByteRange origin;
};

// The blocks of ideographs as the tokenizers library has them: it leaves out U+2B820 to U+2B91F.
bool is_han(char32_t code) {
  const auto within = [code](char32_t first, char32_t last) { return code >= first && code <= last; };
  return within(0x3400, 0x4DBF) || within(0x4E00, 0x9FFF) || within(0xF900, 0xFAFF) || within(0x20000, 0x2A6DF) ||
         within(0x2A700, 0x2B81F) || within(0x2B920, 0x2CEAF) || within(0x2F800, 0x2FA1F);
}

std::vector<Character> read_characters(std::string_view text, const BertNormalizer& steps) {
  std::vector<Character> characters;
  characters.reserve(text.size());
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const char32_t code = next_character(text, position);
    const ByteRange origin = byte_range(begin, position);
    if (steps.clean && is_control(code)) continue;
    if (steps.isolate_han && is_han(code)) {
      characters.insert(characters.end(), {{U' ', origin}, {code, origin}, {U' ', origin}});
    } else {
      characters.push_back({steps.clean && is_space(code) ? U' ' : code, origin});
    }
  }
  return characters;
}

struct Part {
  char32_t code = 0;
  int combining_class = 0;
  size_t position = 0;
  bool is_first = false;  // Of the parts of one character.
};

// Normalization form D: characters fall into their parts, and each run of marks is put in order.
std::vector<Part> decompose(const std::vector<Character>& characters) {
  std::vector<Part> parts;
  parts.reserve(characters.size());
  for (const Character& character : characters) {
    const std::u32string codes = decomposition_of(character.code);
    for (size_t i = 0; i < codes.size(); ++i) {
      parts.push_back({codes[i], combining_class(codes[i]), parts.size(), i == 0});
    }
  }
  const auto rank = [](const Part& part) { return std::pair(part.combining_class, part.position); };
  for (auto run = parts.begin(); run != parts.end();) {
    const auto run_end = std::ranges::find(run, parts.end(), 0, &Part::combining_class);
    std::ranges::sort(run, run_end, {}, rank);
    run = std::max(run_end, run + 1);
  }
  return parts;
}

std::vector<Character> without_accents(const std::vector<Character>& characters) {
  std::vector<Character> kept;
  kept.reserve(characters.size());
  size_t started = 0;  // Origins are dealt out in order, so that they rise even where marks have changed places.
  for (const Part& part : decompose(characters)) {
    if (part.is_first) ++started;
    if (!is_accent(part.code)) kept.push_back({part.code, characters[std::max<size_t>(started, 1) - 1].origin});
  }
  return kept;
}

}  // namespace

NormalizedText BertNormalizer::operator()(std::string_view text) const {
  std::vector<Character> characters = read_characters(text, *this);
  const auto is_ascii = [](const Character& character) { return character.code < 0x80; };
  if (strip_accents && !std::ranges::all_of(characters, is_ascii)) characters = without_accents(characters);

  NormalizedText normalized;
  normalized.text.reserve(text.size());
  normalized.origins.reserve(text.size());
  for (const auto& [code, origin] : characters) {
    append_character(normalized.text, lowercase ? to_lower(code) : code);
    // The dotted capital I is the one letter whose lower case is two characters.
    if (lowercase && code == U'\u0130') append_character(normalized.text, U'\u0307');
    while (normalized.origins.size() < normalized.text.size()) normalized.origins.push_back(origin);
  }
  return normalized;
}

std::vector<Word> split_bert_words(std::string_view text, bool /*is_start*/) {
  std::vector<Word> words;
  bool in_word = false;
  for (size_t position = 0; position < text.size();) {
    const size_t begin = position;
    const char32_t code = next_character(text, position);
    const bool is_letter = !is_space(code) && !is_punctuation(code);
    if (is_letter && in_word) {
      words.back().range.end = position;
    } else if (!is_space(code)) {
      words.push_back({byte_range(begin, position)});
    }
    in_word = is_letter;
  }
  return words;
}

}  // namespace floorline
