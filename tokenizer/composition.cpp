#include "tokenizer/composition.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>

#include "tokenizer/unicode.h"
#include "tokenizer/unicode_tables.h"

namespace floorline {
namespace {

constexpr char32_t kFirstMark = 0x300;  // No character before it joins or passes the one on its left.

struct Component {
  char32_t code = 0;
  int order = 0;     // Its combining class.
  int replaces = 0;  // How many of the text's characters.
};

bool is_among(std::span<const CodeRange> ranges, char32_t code) {
  const auto range = std::ranges::lower_bound(ranges, code, {}, &CodeRange::last);
  return range != ranges.end() && range->first <= code;
}

void append_parts(char32_t code, std::vector<Component>& parts) {
  const std::u32string codes = is_among(kDecomposableRanges, code) ? decomposition_of(code) : std::u32string(1, code);
  for (size_t i = 0; i < codes.size(); ++i)
    parts.push_back({codes[i], is_among(kCombiningRanges, codes[i]) ? combining_class(codes[i]) : 0, i == 0 ? 1 : 0});
}

void order_marks(std::vector<Component>& parts) {
  for (auto run = parts.begin(); run != parts.end();) {
    const auto run_end = std::ranges::find(run + 1, parts.end(), 0, &Component::order);
    if (!std::ranges::is_sorted(run, run_end, {}, &Component::order))
      std::ranges::stable_sort(run, run_end, {}, &Component::order);
    run = run_end;
  }
}

std::optional<char32_t> composite_of(char32_t first, char32_t second) {
  std::array pair{static_cast<utf8proc_int32_t>(first), static_cast<utf8proc_int32_t>(second)};
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
  if (utf8proc_normalize_utf32(pair.data(), pair.size(), options) != 1) return {};
  const auto composite = static_cast<char32_t>(pair[0]);
  // Some versions of utf8proc let a Hangul syllable swallow U+11A7.
  return composite != first && is_among(kDecomposableRanges, composite) ? std::optional(composite) : std::nullopt;
}

void compose_parts(std::vector<Component>& parts) {
  size_t kept = 0;
  Component* base = nullptr;
  for (const Component part : parts) {
    const bool reaches_base = base && (base == &parts[kept - 1] || parts[kept - 1].order < part.order);
    if (const auto composite = reaches_base ? composite_of(base->code, part.code) : std::nullopt) {
      base->code = *composite;
      base->replaces += part.replaces;
      continue;
    }
    parts[kept++] = part;
    if (part.order == 0) base = &parts[kept - 1];
  }
  parts.resize(kept);
}

// Whether no character that could change starts here.
bool is_plain_at(std::string_view text, size_t position) {
  return position == text.size() || next_character(text, position) < kFirstMark;
}

}  // namespace

NormalizedText compose_canonically(std::string_view text) {
  NormalizedText composed;
  composed.text.reserve(text.size());
  composed.origins.reserve(text.size());
  std::vector<Component> parts;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const char32_t first = next_character(text, end);
    ByteRange origin = byte_range(begin, end);
    parts.clear();
    if (first < kFirstMark && is_plain_at(text, end)) {
      parts.push_back({.code = first});
    } else {
      append_parts(first, parts);
      while (!is_plain_at(text, end)) append_parts(next_character(text, end), parts);
      order_marks(parts);
      compose_parts(parts);
    }
    size_t position = begin;
    for (const Component& part : parts) {
      ByteRange own = origin;  // That of the character before, for a part that replaces none.
      for (int i = 0; i < part.replaces; ++i) {
        const size_t start = position;
        next_character(text, position);
        origin = byte_range(start, position);
        if (i == 0) own = origin;
      }
      append_character(composed.text, part.code);
      composed.origins.resize(composed.text.size(), own);
    }
  }
  return composed;
}

}  // namespace floorline
