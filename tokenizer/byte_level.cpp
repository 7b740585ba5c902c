#include "tokenizer/byte_level.h"

#include <array>

#include "tokenizer/split.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

// Printable bytes stand for their Latin-1 characters, and the others are numbered on from U+0100.
struct Alphabet {
  std::array<char32_t, 256> characters{};
  std::array<int, 324> bytes{};  // By character, or -1.

  constexpr Alphabet() {
    bytes.fill(-1);
    char32_t spare = 0x100;
    for (int byte = 0; byte < 256; ++byte) {
      const bool is_printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      characters[byte] = is_printable ? byte : spare++;
      bytes[characters[byte]] = byte;
    }
  }
};
constexpr Alphabet kAlphabet;

// No branch gives back more than one character.
constexpr std::string_view kWordPattern = R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s)";

std::vector<Word> match_words(std::string_view text) {
  static const PatternSplitter splitter{Pattern::regex(kWordPattern)};
  return splitter(text, /*is_start=*/true);
}

std::string bytes_spelled_by(std::string_view piece) {
  std::string bytes;
  for (size_t position = 0; position < piece.size();) {
    const char32_t code = next_character(piece, position);
    if (code >= kAlphabet.bytes.size() || kAlphabet.bytes[code] < 0) return std::string(piece);
    bytes.push_back(static_cast<char>(kAlphabet.bytes[code]));
  }
  return bytes;
}

}  // namespace

char32_t character_for_byte(uint8_t byte) { return kAlphabet.characters[byte]; }

std::vector<Word> ByteLevelSplitter::operator()(std::string_view text, bool /*is_start*/) const {
  const bool gains_space = adds_space && !text.starts_with(' ');
  if (!splits) return {{byte_range(0, text.size()), gains_space}};
  if (!gains_space) return match_words(text);
  std::vector<Word> words = match_words(std::string(" ").append(text));
  for (Word& word : words) {
    word.gains_space = word.range.begin == 0;
    word.range = {word.gains_space ? 0 : word.range.begin - 1, word.range.end - 1};
  }
  return words;
}

void ByteLevelDecoder::operator()(std::vector<std::string>& pieces, bool are_last) {
  for (const std::string& piece : pieces) bytes_ += bytes_spelled_by(piece);
  pieces.assign(1, take_characters(bytes_, are_last));
}

}  // namespace floorline
