#include "tokenizer/byte_pairs.h"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/error.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/metaspace.h"
#include "tokenizer/setting.h"
#include "tokenizer/unicode.h"
#include "tokenizer/vocabulary.h"

namespace floorline {
namespace {

constexpr std::string_view kMerge = "two tokens that are in the vocabulary, both apart and joined";
constexpr int32_t kAbsorbed = -1;  // The id of a piece that has joined its left neighbour.

}  // namespace

BytePairs::BytePairs(const Vocabulary& vocabulary, const BytePairOptions& options) : options_(options) {
  for (int byte = 0; byte < (options.spelling == Spelling::kBytes ? 0x100 : 0x80); ++byte)
    letter_ids_[byte] = vocabulary.ids().find(spelled(std::string(1, static_cast<char>(byte))));
  if (options.falls_back_to_bytes) byte_tokens_ = ByteTokens(vocabulary);
}

BytePairs::BytePairs(const Vocabulary& vocabulary, const Setting& merges, const BytePairOptions& options)
    : BytePairs(vocabulary, options) {
  for (const auto& [left, right] : merges.text_pairs()) {
    if (!add_spelled_merge(vocabulary, left, right)) merges.items()[merges_.size() - 1].refuse(kMerge);
  }
}

BytePairs::BytePairs(const Vocabulary& vocabulary, const std::filesystem::path& merges_file)
    : BytePairs(vocabulary, BytePairOptions{}) {
  int number = 0;
  for (const std::string_view line : read_vocabulary_lines(merges_file)) {
    ++number;
    if (line.empty() || line.starts_with("#version")) continue;
    const size_t space = line.find(' ');
    if (space == std::string_view::npos ||
        !add_spelled_merge(vocabulary, line.substr(0, space), line.substr(space + 1))) {
      fail("{}:{}: expected {}. Use the merges.txt that came with {}.", merges_file.string(), number, kMerge,
           vocabulary.source());
    }
  }
  if (merges_.size() == 1) {
    fail("{}: expected merges, found none. Use the merges.txt that came with {}.", merges_file.string(),
         vocabulary.source());
  }
}

bool BytePairs::add_spelled_merge(const Vocabulary& vocabulary, std::string_view left, std::string_view right) {
  const PrefixTree& ids = vocabulary.ids();
  const auto left_id = ids.find(left), right_id = ids.find(right), merged_id = ids.find(std::string(left) += right);
  if (!left_id || !right_id || !merged_id) return false;
  add_merge(*left_id, *right_id, *merged_id);
  return true;
}

void BytePairs::add_merge(int32_t left_id, int32_t right_id, int32_t merged_id, bool ties_with_last) {
  merge_numbers_.set(left_id, right_id, merges_.size());
  merges_.push_back({merges_.back().rank + (ties_with_last ? 0 : 1), merged_id});
}

std::string BytePairs::spelled(std::string_view text) const {
  if (options_.spelling == Spelling::kCharacters) return std::string(text);
  if (options_.spelling == Spelling::kMarkedSpaces) return with_spaces_marked(text);
  std::string letters;
  for (const char byte : text) append_character(letters, character_for_byte(byte));
  return letters;
}

void BytePairs::operator()(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const {
  pieces.clear();
  if (options_.keeps_known_words && word.size() <= Vocabulary::kMostPieceBytes) {
    if (const auto id = vocabulary.ids().find(spelled(word)))
      return pieces.push_back({*id, byte_range(0, word.size())});
  }
  append_letters(vocabulary, word, pieces);
  if (pieces.size() > 1) merge(pieces);
}

void BytePairs::append_letters(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const {
  std::optional<Piece> unknown;  // As in transformers, it waits for the next known letter, even past byte tokens.
  const auto end_unknown = [&] {
    if (unknown) pieces.push_back(*std::exchange(unknown, std::nullopt));
  };
  for (size_t begin = 0, end = 0; begin < word.size(); begin = end) {
    options_.spelling == Spelling::kBytes ? ++end : next_character(word, end);
    const ByteRange range = byte_range(begin, end);
    const std::string_view letter = range.of(word);
    const auto id = letter.size() == 1 ? letter_ids_[static_cast<uint8_t>(letter[0])] : vocabulary.ids().find(letter);
    if (id) {
      end_unknown();
      pieces.push_back({*id, range});
      continue;
    }
    const size_t start = unknown ? unknown->range.begin : begin;
    if (byte_tokens_.append(spelled(letter), byte_range(start, start + letter.size()), pieces)) {
      if (unknown) unknown->range = byte_range(start + letter.size(), end);
    } else if (options_.unknown_id) {
      if (!options_.fuses_unknown) end_unknown();
      unknown = {*options_.unknown_id, {unknown ? unknown->range.begin : range.begin, range.end}};
    }
  }
  end_unknown();
}

// A linked list and a queue of its pairs keep the time at n log n, however long the word.
void BytePairs::merge(std::vector<Piece>& pieces) const {
  struct Neighbours {
    uint32_t left, right;  // Past either end: not below `count`.
  };
  const auto count = static_cast<uint32_t>(pieces.size());
  std::vector<Neighbours> links(count);
  for (uint32_t i = 0; i < count; ++i) links[i] = {i - 1, i + 1};

  const auto merge_at = [&](uint32_t i) {
    const bool is_pair = i < count && links[i].right < count;
    return merges_[is_pair ? merge_numbers_.find(pieces[i].id, pieces[links[i].right].id) : 0];
  };
  std::vector<uint64_t> storage;
  storage.reserve(2 * size_t{count});
  std::priority_queue queue(std::greater<>(), std::move(storage));  // By rank, then by place.
  const auto offer = [&](uint32_t i) {
    if (const uint64_t rank = merge_at(i).rank) queue.push(rank << 32 | i);
  };
  for (uint32_t i = 0; i < count; ++i) offer(i);

  while (!queue.empty()) {
    const auto rank = static_cast<uint32_t>(queue.top() >> 32), i = static_cast<uint32_t>(queue.top());
    queue.pop();
    const Merge found = merge_at(i);
    if (found.rank != rank) continue;  // One of the two has been merged since.
    const uint32_t right = links[i].right;
    pieces[i] = {found.merged_id, {pieces[i].range.begin, pieces[right].range.end}};
    pieces[right].id = kAbsorbed;
    links[i].right = links[right].right;
    if (links[i].right < count) links[links[i].right].left = i;
    offer(links[i].left);
    offer(i);
  }
  std::erase_if(pieces, [](const Piece& piece) { return piece.id == kAbsorbed; });
}

}  // namespace floorline
