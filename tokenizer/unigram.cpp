#include "tokenizer/unigram.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/error.h"
#include "tokenizer/metaspace.h"
#include "tokenizer/unicode.h"
#include "tokenizer/vocabulary.h"

// The library sums scores in float and transformers in double. Two things here make up for its rounding: a long word
// goes to it in parts, and pieces that could change places are put in transformers' order.

namespace floorline {
namespace {

constexpr size_t kLeastPartBytes = 48;

// The first place that is far enough from `begin` and that no piece reaches across, so that cutting changes nothing.
size_t end_of_part(const Vocabulary& vocabulary, std::string_view word, size_t begin) {
  if (word.size() - begin < 2 * kLeastPartBytes) return word.size();
  size_t reach = begin + kLeastPartBytes, position = begin;
  while (position < std::min(reach, word.size())) {
    const bool is_space = word[position] == ' ';
    const auto match = is_space ? vocabulary.ids().longest_match(word.substr(position + 1), kSpaceMark)
                                : vocabulary.ids().longest_match(word.substr(position));
    if (match) reach = std::max(reach, position + (is_space ? 1 : 0) + match->bytes);
    next_character(word, position);
  }
  return position;
}

// Pieces such as "!!" and "!!!!" spell the same in any order, and transformers puts the longest last.
void order_repeats(std::string_view word, int32_t unknown_id, std::span<Piece> pieces) {
  const auto length = [](const Piece& piece) { return piece.range.end - piece.range.begin; };
  const auto differ = [&](const Piece& left, const Piece& right) {
    const std::string_view both = word.substr(left.range.begin, length(left) + length(right));
    return left.id == unknown_id || right.id == unknown_id || !both.starts_with(right.range.of(word)) ||
           !both.ends_with(left.range.of(word));
  };
  for (auto run = pieces.begin(); run != pieces.end();) {
    auto run_end = std::adjacent_find(run, pieces.end(), differ);
    if (run_end != pieces.end()) ++run_end;
    uint32_t position = run->range.begin;
    if (!std::ranges::is_sorted(run, run_end, {}, length)) std::ranges::sort(run, run_end, {}, length);
    for (; run != run_end; position = (run++)->range.end) run->range = {position, position + length(*run)};
  }
}

}  // namespace

Unigram::Unigram(const Vocabulary& vocabulary, const SentencePieceFile& file, int32_t unknown_id)
    : ids_{unknown_id}, unknown_id_(unknown_id) {
  if (unknown_id >= std::ssize(file.entries)) {
    fail("{}: expected the unknown token at id {}, found only {} tokens. Restore the file that came with the model.",
         file.source, unknown_id, file.entries.size());
  }
  // In transformers any entry can match, "<unk>" too, so the library gets an unknown piece that no word has.
  std::vector<SentencePieceFile::Entry> entries{{.text = " ", .kind = SentencePieceFile::Kind::kUnknown}};
  for (int32_t id = 0; id < std::ssize(file.entries); ++id) {
    const auto& [text, score, kind] = file.entries[id];
    if (!std::isfinite(score)) fail("{}: token {}: expected a finite score, found {}.", file.source, id, score);
    const bool can_match = !text.empty() && text.find_first_of(std::string_view(" \0", 2)) == std::string::npos;
    if (!can_match || vocabulary.ids().find(text) != id) continue;
    entries.push_back({text, score});
    ids_.push_back(id);
  }
  auto library = std::make_shared<sentencepiece::SentencePieceProcessor>();
  const auto status = library->LoadFromSerializedProto(serialize_unigram_model(entries));
  if (!status.ok()) fail("{}: SentencePiece refuses the vocabulary: {}", file.source, status.error_message());
  library_ = std::move(library);
  if (file.falls_back_to_bytes) byte_tokens_.emplace(vocabulary);
}

void Unigram::operator()(const Vocabulary& vocabulary, std::string_view word, std::vector<Piece>& pieces) const {
  pieces.clear();
  for (ByteRange part; part.end < word.size();) {
    part = byte_range(part.end, end_of_part(vocabulary, word, part.end));
    append_pieces(word, part, pieces);
  }
  order_repeats(word, unknown_id_, pieces);
  if (!byte_tokens_) return;
  for (const Piece& piece : std::exchange(pieces, {})) {
    const std::string letters = piece.id == unknown_id_ ? with_spaces_marked(piece.range.of(word)) : "";
    const bool is_known = letters.empty() || letters == vocabulary.piece(unknown_id_);
    if (is_known || !byte_tokens_->append(letters, piece.range, pieces)) pieces.push_back(piece);
  }
}

void Unigram::append_pieces(std::string_view word, ByteRange part, std::vector<Piece>& pieces) const {
  thread_local sentencepiece::ImmutableSentencePieceText text;  // Keeps its memory from one word to the next.
  const auto status = library_->Encode(part.of(word), text.mutable_proto());
  if (!status.ok()) fail("SentencePiece cannot cut a word: {}", status.error_message());
  for (int i = 0, count = static_cast<int>(text.pieces_size()); i < count; ++i) {
    const auto piece = text.pieces(i);
    const int32_t id = ids_[piece.id()];
    const bool joins_last = id == unknown_id_ && !pieces.empty() && pieces.back().id == id;
    if (!joins_last) pieces.push_back({id, {.begin = part.begin + piece.begin()}});
    pieces.back().range.end = part.begin + piece.end();
  }
}

}  // namespace floorline
