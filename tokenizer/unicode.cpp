#include "tokenizer/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "tokenizer/unicode_tables.h"

namespace floorline {
namespace {

constexpr char32_t kAsciiEnd = 0x80;

constexpr CodeRange kSpaceRanges[] = {{0x09, 0x0D},     {0x20, 0x20},     {0x85, 0x85},     {0xA0, 0xA0},
                                      {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F},
                                      {0x205F, 0x205F}, {0x3000, 0x3000}};

// Joiners, and letters in circles and squares: part of a word although their category says otherwise.
constexpr CodeRange kOtherWordRanges[] = {
    {0x200C, 0x200D}, {0x24B6, 0x24E9}, {0x1F130, 0x1F149}, {0x1F150, 0x1F169}, {0x1F170, 0x1F189}};

constexpr CodeRange kUnspacedRanges[] = {
    {0x0E00, 0x109F},    // Thai, Lao, Tibetan, Myanmar
    {0x1780, 0x17FF},    // Khmer
    {0x1950, 0x1AAF},    // Tai Le to Tai Tham
    {0x1B00, 0x1B7F},    // Balinese
    {0x2E80, 0x2FDF},    // Radicals
    {0x3005, 0x312F},    // Iteration marks, kana, Bopomofo
    {0x31A0, 0x31FF},    // More Bopomofo and katakana
    {0x3400, 0xA4CF},    // Han, Yi
    {0xA980, 0xA9FF},    // Javanese, more Myanmar
    {0xAA60, 0xAADF},    // More Myanmar, Tai Viet
    {0xF900, 0xFAFF},    // Compatibility ideographs
    {0xFF66, 0xFF9F},    // Halfwidth katakana
    {0x1AFF0, 0x1B16F},  // More kana
    {0x20000, 0x3FFFF},  // More Han
};

class CodeSet {
 public:
  constexpr explicit CodeSet(std::span<const CodeRange> ranges) : ranges_(ranges) {
    for (char32_t code = 0; code < kAsciiEnd; ++code) ascii_[code] = search(code);
  }

  bool contains(char32_t code) const { return code < kAsciiEnd ? ascii_[code] : search(code); }

 private:
  constexpr bool search(char32_t code) const {
    const auto range = std::ranges::lower_bound(ranges_, code, {}, &CodeRange::last);
    return range != ranges_.end() && range->first <= code;
  }

  std::span<const CodeRange> ranges_;
  std::array<bool, kAsciiEnd> ascii_{};
};

constexpr CodeSet kSpaces(kSpaceRanges), kOtherWordCharacters(kOtherWordRanges), kControls(kControlRanges),
    kPunctuation(kPunctuationRanges), kAccents(kAccentRanges), kUnspaced(kUnspacedRanges);

// The bytes that the first character takes; negative if they are not UTF-8.
utf8proc_ssize_t decode(std::string_view text, utf8proc_int32_t& code) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (bytes[0] >= kAsciiEnd) return utf8proc_iterate(bytes, std::ssize(text), &code);
  code = bytes[0];
  return 1;
}

// Whether more bytes could make these a character. One end or the other of their range fits every first byte.
bool starts_character(std::string_view bytes) {
  utf8proc_int32_t code = 0;
  const auto is_completed_by = [&](char filler) {
    return decode(std::string(bytes).append(3, filler), code) > std::ssize(bytes);
  };
  return is_completed_by('\x80') || is_completed_by('\xBF');
}

}  // namespace

std::string take_characters(std::string& bytes, bool are_last) {
  std::string text;
  std::string_view rest = bytes;
  while (const std::optional<size_t> valid = find_invalid_utf8(rest)) {
    text += rest.substr(0, *valid);
    rest.remove_prefix(*valid);
    size_t started = 0;
    while (started < rest.size() && starts_character(rest.substr(0, started + 1))) ++started;
    if (started == rest.size() && !are_last) {
      bytes = std::string(rest);
      return text;
    }
    append_character(text, U'\uFFFD');
    rest.remove_prefix(std::max<size_t>(started, 1));
  }
  text += rest;
  bytes.clear();
  return text;
}

std::optional<size_t> find_invalid_utf8(std::string_view text) {
  for (size_t position = 0; position < text.size();) {
    utf8proc_int32_t code = 0;
    const auto bytes = decode(text.substr(position), code);
    if (bytes < 0) return position;
    position += bytes;
  }
  return {};
}

char32_t next_long_character(std::string_view text, size_t& position) {
  const auto first = static_cast<uint8_t>(text[position++]);
  const int bytes = std::countl_one(first);
  char32_t code = first & (0x7F >> bytes);
  for (int i = 1; i < bytes; ++i) code = code << 6 | (text[position++] & 0x3F);
  return code;
}

char32_t previous_character(std::string_view text, size_t& position) {
  utf8proc_int32_t code = 0;
  do {
    --position;
  } while (decode(text.substr(position), code) < 0);
  return code;
}

size_t end_of_cluster(std::string_view text, size_t position) {
  utf8proc_int32_t state = 0;
  for (char32_t last = next_character(text, position); position < text.size();) {
    size_t after = position;
    const char32_t code = next_character(text, after);
    const bool are_plain = last < kAsciiEnd && code < kAsciiEnd && last != U'\r';
    if (are_plain || utf8proc_grapheme_break_stateful(last, code, &state)) break;
    last = code;
    position = after;
  }
  return position;
}

void append_character(std::string& text, char32_t code) {
  if (code < kAsciiEnd) return text.push_back(static_cast<char>(code));
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view trim_start(std::string_view text) {
  for (size_t next = 0; !text.empty() && is_space(next_character(text, next)); next = 0) text.remove_prefix(next);
  return text;
}

std::string_view trim_end(std::string_view text) {
  for (size_t end = text.size(); end > 0 && is_space(previous_character(text, end));) text = text.substr(0, end);
  return text;
}

bool is_space(char32_t code) { return kSpaces.contains(code); }
bool is_control(char32_t code) { return kControls.contains(code); }
bool is_punctuation(char32_t code) { return kPunctuation.contains(code); }
bool is_accent(char32_t code) { return kAccents.contains(code); }
bool is_unspaced(char32_t code) { return kUnspaced.contains(code); }

bool is_mark(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

bool is_word_character(char32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  const bool letter_mark_or_digit = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NL;
  return letter_mark_or_digit || category == UTF8PROC_CATEGORY_PC || kOtherWordCharacters.contains(code);
}

char32_t to_lower(char32_t code) {
  if (code >= kAsciiEnd) return utf8proc_tolower(code);
  return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
}

std::u32string decomposition_of(char32_t code) {
  std::array<utf8proc_int32_t, 4> parts{};  // Unicode has no longer one.
  const auto count = utf8proc_decompose_char(code, parts.data(), parts.size(), UTF8PROC_DECOMPOSE, nullptr);
  return {parts.begin(), parts.begin() + std::clamp<utf8proc_ssize_t>(count, 0, parts.size())};
}

int combining_class(char32_t code) { return utf8proc_get_property(code)->combining_class; }

}  // namespace floorline
