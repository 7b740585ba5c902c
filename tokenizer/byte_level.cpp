#include "tokenizer/byte_level.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>

#include "base/error.h"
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

// Spaces are spelled out because PCRE2's \s has U+180E too. No branch gives back more than one character.
constexpr std::string_view kWordPattern = R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x85\p{Z}\p{L}\p{N}]+)"
                                          R"(|[\t-\r\x85\p{Z}]+(?![^\t-\r\x85\p{Z}])|[\t-\r\x85\p{Z}])";

[[noreturn]] void fail_in_pcre2(int status) {
  std::array<PCRE2_UCHAR, 256> reason{};
  pcre2_get_error_message(status, reason.data(), reason.size());
  fail("PCRE2 cannot find the words of a text: {}.", reinterpret_cast<const char*>(reason.data()));
}

auto compile_word_pattern() {
  int status = 0;
  PCRE2_SIZE place = 0;
  std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(kWordPattern.data()), kWordPattern.size(), PCRE2_UTF | PCRE2_ANCHORED,
                    &status, &place, nullptr),
      pcre2_code_free);
  if (!code) fail_in_pcre2(status);
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);  // Where that is not allowed, pcre2_match interprets.
  return code;
}

std::vector<Word> match_words(std::string_view text) {
  static const auto pattern = compile_word_pattern();
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(pcre2_match_data_create(1, nullptr),
                                                                                  pcre2_match_data_free);
  if (!match) fail_in_pcre2(PCRE2_ERROR_NOMEMORY);
  std::vector<Word> words;
  for (size_t begin = 0; begin < text.size(); begin = words.back().range.end) {
    const int status = pcre2_match(pattern.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), begin,
                                   PCRE2_NO_UTF_CHECK, match.get(), nullptr);
    if (status < 0) fail_in_pcre2(status);
    words.push_back({byte_range(begin, pcre2_get_ovector_pointer(match.get())[1])});
  }
  return words;
}

}  // namespace

char32_t character_for_byte(uint8_t byte) { return kAlphabet.characters[byte]; }

std::vector<Word> ByteLevelSplitter::operator()(std::string_view text) const {
  if (!adds_space || text.starts_with(' ')) return match_words(text);
  std::vector<Word> words = match_words(std::string(" ").append(text));
  for (Word& word : words) {
    word.gains_space = word.range.begin == 0;
    word.range = {word.gains_space ? 0 : word.range.begin - 1, word.range.end - 1};
  }
  return words;
}

std::string decode_byte_level(std::string_view piece, bool /*is_first*/) {
  std::string bytes;
  for (size_t position = 0; position < piece.size();) {
    const char32_t code = next_character(piece, position);
    if (code >= kAlphabet.bytes.size() || kAlphabet.bytes[code] < 0) return std::string(piece);
    bytes.push_back(static_cast<char>(kAlphabet.bytes[code]));
  }
  return bytes;
}

}  // namespace floorline
