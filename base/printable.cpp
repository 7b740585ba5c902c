#include "base/printable.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

namespace floorline {
namespace {

struct Utf8Character {
  uint32_t code = 0;
  size_t bytes = 0;
};

// Nothing for an overlong form either, which a lax terminal might take for a control.
std::optional<Utf8Character> first_character(std::string_view text) {
  constexpr std::array<uint32_t, 5> kLeastCode{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text.front());
  const size_t bytes = std::countl_one(lead);
  if (bytes == 0) return Utf8Character{lead, 1};
  if (bytes == 1 || bytes >= kLeastCode.size() || bytes > text.size()) return std::nullopt;
  uint32_t code = lead & (0x7FU >> bytes);
  for (const char byte : text.substr(1, bytes - 1)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }
  if (code < kLeastCode[bytes] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return std::nullopt;
  return Utf8Character{code, bytes};
}

bool is_control_beyond_c0(uint32_t code) {
  return (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string spell_out_controls(std::string_view text, std::string_view kept) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const std::optional<Utf8Character> character = first_character(text);
    if (!character || (character->code < 0x20 && kept.find(text.front()) == kept.npos)) {
      safe += fmt::format("\\x{:02x}", static_cast<uint8_t>(text.front()));
    } else if (is_control_beyond_c0(character->code)) {
      safe += fmt::format("\\u{:04x}", character->code);
    } else {
      safe += text.substr(0, character->bytes);
    }
    text.remove_prefix(character ? character->bytes : 1);
  }
  return safe;
}

}  // namespace

std::string printable(std::string_view text) { return spell_out_controls(text, ""); }
std::string printable_lines(std::string_view text) { return spell_out_controls(text, "\n\t"); }

}  // namespace floorline
