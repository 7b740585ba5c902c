#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace floorline {

// Takes the bytes that are settled, as UTF-8 with U+FFFD for each broken character. Unless they are the last, the start
// of a character stays in `bytes`.
std::string take_characters(std::string& bytes, bool are_last);

// Where the text stops being UTF-8. The functions below take only text that has passed this check.
std::optional<size_t> find_invalid_utf8(std::string_view text);

// Each moves `position` over the character that it returns.
char32_t next_long_character(std::string_view text, size_t& position);  // One that is not ASCII.
inline char32_t next_character(std::string_view text, size_t& position) {
  return (text[position] & 0x80) == 0 ? text[position++] : next_long_character(text, position);
}
char32_t previous_character(std::string_view text, size_t& position);

// Where the grapheme cluster that starts at `position` ends: a letter with its accents, a flag, CR with LF.
size_t end_of_cluster(std::string_view text, size_t position);

inline bool is_continuation_byte(char byte) { return (byte & 0xC0) == 0x80; }

void append_character(std::string& text, char32_t code);

std::string_view without_byte_order_mark(std::string_view text);
std::string_view trim_start(std::string_view text);
std::string_view trim_end(std::string_view text);

bool is_space(char32_t code);
bool is_word_character(char32_t code);  // \w in a regular expression.
bool is_control(char32_t code);         // Or formatting, private use or U+FFFD; but no tab or line end.
bool is_punctuation(char32_t code);     // Or an ASCII symbol.
bool is_accent(char32_t code);          // Any mark that takes no space.
bool is_mark(char32_t code);            // An accent, or a mark that takes space, such as many Indic vowel signs.
bool is_unspaced(char32_t code);        // Of a script that puts no spaces between words.

char32_t to_lower(char32_t code);
std::u32string decomposition_of(char32_t code);  // Canonical, as in NFD.
int combining_class(char32_t code);

}  // namespace floorline
