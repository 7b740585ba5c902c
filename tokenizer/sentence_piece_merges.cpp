#include "tokenizer/sentence_piece_merges.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.h"
#include "tokenizer/unicode.h"
#include "tokenizer/vocabulary.h"

namespace floorline {

BytePairs derive_merges(const Vocabulary& vocabulary, const SentencePieceFile& file, SentencePieceManner manner,
                        const BytePairOptions& options) {
  const bool by_score = manner == SentencePieceManner::kLibrary;
  // The lowest cost goes first, and for one joined piece the shortest left part.
  std::vector<std::tuple<double, size_t, int32_t, int32_t, int32_t>> merges;
  for (int32_t id = 0; id < std::ssize(file.entries); ++id) {
    const auto& [text, score, kind] = file.entries[id];
    if (std::isnan(score)) fail("{}: token {}: expected a score, found NaN.", file.source, id);
    if (vocabulary.ids().find(text) != id || (by_score && kind != SentencePieceFile::Kind::kNormal)) continue;
    for (size_t cut = 1; cut < text.size(); ++cut) {
      if (is_continuation_byte(text[cut])) continue;
      const auto left = vocabulary.ids().find(std::string_view(text).substr(0, cut));
      const auto right = left ? vocabulary.ids().find(std::string_view(text).substr(cut)) : std::nullopt;
      if (left && right) merges.emplace_back(by_score ? -double{score} : id, cut, *left, *right, id);
    }
  }
  std::ranges::sort(merges);
  BytePairs pairs(vocabulary, options);
  std::optional<double> last_cost;
  for (const auto& [cost, cut, left, right, id] : merges) {
    pairs.add_merge(left, right, id, /*ties_with_last=*/by_score && cost == last_cost);
    last_cost = cost;
  }
  return pairs;
}

}  // namespace floorline
