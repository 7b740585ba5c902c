#include "tokenizer/byte_pairs.h"

#include <algorithm>
#include <queue>

#include "base/error.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/setting.h"
#include "tokenizer/unicode.h"
#include "tokenizer/vocabulary.h"

namespace floorline {
namespace {

constexpr std::string_view kMerge = "two tokens that are in the vocabulary, both apart and joined";
constexpr int32_t kAbsorbed = -1;  // The id of a piece that has joined its left neighbour.

}  // namespace

BytePairs::BytePairs(const Vocabulary& vocabulary) {
  for (size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    std::string piece;
    append_character(piece, character_for_byte(byte));
    byte_ids_[byte] = vocabulary.ids().find(piece);
  }
}

BytePairs::BytePairs(const Vocabulary& vocabulary, const Setting& merges) : BytePairs(vocabulary) {
  for (const auto& [left, right] : merges.text_pairs()) {
    if (!add_merge(vocabulary, left, right)) merges.items()[merged_ids_.size() - 1].refuse(kMerge);
  }
}

BytePairs::BytePairs(const Vocabulary& vocabulary, const std::filesystem::path& merges_file) : BytePairs(vocabulary) {
  int number = 0;
  for (const std::string_view line : read_vocabulary_lines(merges_file)) {
    ++number;
    if (line.empty() || line.starts_with("#version")) continue;
    const size_t space = line.find(' ');
    if (space == std::string_view::npos || !add_merge(vocabulary, line.substr(0, space), line.substr(space + 1))) {
      fail("{}:{}: expected {}. Use the merges.txt that came with {}.", merges_file.string(), number, kMerge,
           vocabulary.source());
    }
  }
  if (merged_ids_.size() == 1) {
    fail("{}: expected merges, found none. Use the merges.txt that came with {}.", merges_file.string(),
         vocabulary.source());
  }
}

bool BytePairs::add_merge(const Vocabulary& vocabulary, std::string_view left, std::string_view right) {
  const PrefixTree& ids = vocabulary.ids();
  const auto left_id = ids.find(left), right_id = ids.find(right), merged_id = ids.find(std::string(left) += right);
  if (!left_id || !right_id || !merged_id) return false;
  ranks_.set(*left_id, *right_id, merged_ids_.size());
  merged_ids_.push_back(*merged_id);
  return true;
}

bool BytePairs::has_every_byte() const {
  return std::ranges::all_of(byte_ids_, [](auto id) { return id.has_value(); });
}

void BytePairs::operator()(const Vocabulary&, std::string_view word, std::vector<Piece>& pieces) const {
  pieces.clear();
  for (size_t i = 0; i < word.size(); ++i) {
    if (const auto id = byte_ids_[static_cast<uint8_t>(word[i])]) pieces.push_back({*id, byte_range(i, i + 1)});
  }
  if (pieces.size() > 1) merge(pieces);
}

// A linked list and a queue of its pairs keep the time at n log n, however long the word.
void BytePairs::merge(std::vector<Piece>& pieces) const {
  struct Neighbours {
    uint32_t left, right;  // Past either end: not below `count`.
  };
  const auto count = static_cast<uint32_t>(pieces.size());
  std::vector<Neighbours> links(count);
  for (uint32_t i = 0; i < count; ++i) links[i] = {i - 1, i + 1};

  const auto rank_at = [&](uint32_t i) {
    return i < count && links[i].right < count ? ranks_.find(pieces[i].id, pieces[links[i].right].id) : 0;
  };
  std::vector<uint64_t> storage;
  storage.reserve(2 * size_t{count});
  std::priority_queue queue(std::greater<>(), std::move(storage));  // By rank, then by place.
  const auto offer = [&](uint32_t i) {
    if (const uint64_t rank = rank_at(i)) queue.push(rank << 32 | i);
  };
  for (uint32_t i = 0; i < count; ++i) offer(i);

  while (!queue.empty()) {
    const auto rank = static_cast<uint32_t>(queue.top() >> 32), i = static_cast<uint32_t>(queue.top());
    queue.pop();
    if (rank_at(i) != rank) continue;  // One of the two has been merged since.
    const uint32_t right = links[i].right;
    pieces[i] = {merged_ids_[rank], {pieces[i].range.begin, pieces[right].range.end}};
    pieces[right].id = kAbsorbed;
    links[i].right = links[right].right;
    if (links[i].right < count) links[links[i].right].left = i;
    offer(links[i].left);
    offer(i);
  }
  std::erase_if(pieces, [](const Piece& piece) { return piece.id == kAbsorbed; });
}

}  // namespace floorline
