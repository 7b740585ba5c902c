#include "tokenizer/character_map.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

constexpr size_t kMostClusterBytes = 5;        // transformers looks up a longer one by its characters alone.
constexpr size_t kMostReplacementBytes = 128;  // NFKC's longest has 33.

constexpr uint32_t kIsLeaf = 1U << 31, kHasLeaf = 1U << 8, kIsFar = 1U << 9;

uint32_t label_of(uint32_t unit) { return unit & (kIsLeaf | 0xFF); }
uint32_t offset_of(uint32_t unit) { return unit >> 10 << ((unit & kIsFar) != 0 ? 8 : 0); }

// Each character of the replacement comes from the one in the same place, or else from the last.
void append(std::string_view replacement, std::string_view text, ByteRange replaced, NormalizedText& normalized) {
  size_t begin = replaced.begin, end = replaced.begin;
  for (const char byte : replacement) {
    if (!is_continuation_byte(byte) && end < replaced.end) {
      begin = end;
      next_character(text, end);
    }
    normalized.origins.push_back(byte_range(begin, end));
    normalized.text.push_back(byte);
  }
}

}  // namespace

CharacterMap::CharacterMap(std::string_view compiled, std::string_view source) {
  if (compiled.empty()) return;
  uint32_t trie_bytes = 0;
  const std::string_view body = compiled.substr(std::min(sizeof trie_bytes, compiled.size()));
  std::memcpy(&trie_bytes, compiled.data(), compiled.size() - body.size());
  if (trie_bytes < sizeof(uint32_t) || trie_bytes > body.size() || find_invalid_utf8(body.substr(trie_bytes))) {
    fail("{}: its precompiled_charsmap is damaged. Restore the file that came with the model.", source);
  }
  trie_.resize(trie_bytes / sizeof(uint32_t));
  std::memcpy(trie_.data(), body.data(), trie_.size() * sizeof(uint32_t));
  replacements_ = body.substr(trie_bytes);

  for (const uint32_t unit : trie_) {
    if ((unit & kIsLeaf) == 0) continue;
    const size_t start = unit & ~kIsLeaf;
    const std::string_view reach =
        std::string_view(replacements_).substr(std::min(start, replacements_.size()), kMostReplacementBytes + 1);
    if (reach.find('\0') == std::string_view::npos || is_continuation_byte(reach.front())) {
      fail(
          "{}: its precompiled_charsmap: expected a replacement of at most {} bytes at byte {}, found none. "
          "Restore the file that came with the model.",
          source, kMostReplacementBytes, start);
    }
  }
}

std::optional<std::string_view> CharacterMap::replacement_of(std::string_view text) const {
  const auto unit_at = [&](size_t node) { return node < trie_.size() ? trie_[node] : 0; };
  size_t node = offset_of(unit_at(0));
  for (const uint8_t byte : text) {
    const uint32_t unit = unit_at(node ^= byte);
    if (byte == 0 || label_of(unit) != byte) break;
    node ^= offset_of(unit);
    if ((unit & kHasLeaf) != 0 && (unit_at(node) & kIsLeaf) != 0) return &replacements_[unit_at(node) & ~kIsLeaf];
  }
  return {};
}

NormalizedText CharacterMap::operator()(std::string_view text) const {
  NormalizedText normalized;
  normalized.text.reserve(text.size());
  normalized.origins.reserve(text.size());
  for (size_t begin = 0, end = 0, cluster_end = 0; begin < text.size(); begin = end) {
    next_character(text, end);
    std::optional<std::string_view> replacement;
    if (begin == cluster_end) {
      cluster_end = end_of_cluster(text, begin);
      const std::string_view cluster = text.substr(begin, cluster_end - begin);
      if (cluster_end > end && cluster.size() <= kMostClusterBytes) replacement = replacement_of(cluster);
      if (replacement) end = cluster_end;
    }
    const ByteRange replaced = byte_range(begin, end);
    if (!replacement) replacement = replacement_of(replaced.of(text));
    append(replacement.value_or(replaced.of(text)), text, replaced, normalized);
  }
  return normalized;
}

}  // namespace floorline
