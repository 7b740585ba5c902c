#include "tokenizer/sentence_piece_file.h"

#include <cstring>

#include "base/error.h"
#include "base/whole_file.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

using Entry = SentencePieceFile::Entry;

constexpr int64_t kMostFileBytes = 32 << 20;  // XLM-RoBERTa's has 5 MiB.

// Protocol buffers put a tag before each field: its number, and how its value is laid out.
enum Layout { kVarint = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };
constexpr uint64_t tag(uint64_t number, Layout layout) { return number << 3 | layout; }

// From sentencepiece_model.proto, a line for each message.
constexpr uint64_t kPieces = tag(1, kSized), kTrainerSpec = tag(2, kSized), kNormalizerSpec = tag(3, kSized);
constexpr uint64_t kText = tag(1, kSized), kScore = tag(2, kFourBytes), kKind = tag(3, kVarint);
constexpr uint64_t kModelType = tag(3, kVarint), kByteFallback = tag(35, kVarint);
constexpr uint64_t kCharsmap = tag(2, kSized), kAddDummyPrefix = tag(3, kVarint), kRemoveExtraSpaces = tag(4, kVarint);

constexpr uint64_t kUnigram = 1;

[[noreturn]] void refuse_damaged(std::string_view source) {
  fail("{}: not a SentencePiece model, or a damaged one. Restore the file that came with the model.", source);
}

// Steps through the fields of one message.
struct Fields {
  std::string_view rest;
  std::string_view source;
  uint64_t tag = 0;
  uint64_t number = 0;
  std::string_view bytes;

  bool next() {
    if (rest.empty()) return false;
    tag = take_varint();
    switch (tag & 7) {
      case kVarint: number = take_varint(); break;
      case kEightBytes: bytes = take(8); break;
      case kSized: bytes = take(take_varint()); break;
      case kFourBytes: bytes = take(4); break;
      default: refuse_damaged(source);
    }
    return true;
  }

  Fields inner() const { return {bytes, source}; }

  std::string_view take(uint64_t count) {
    if (count > rest.size()) refuse_damaged(source);
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  uint64_t take_varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(take(1).front());
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    refuse_damaged(source);
  }
};

Entry read_entry(Fields fields) {
  Entry entry;
  while (fields.next()) {
    if (fields.tag == kText) entry.text = fields.bytes;
    if (fields.tag == kScore) std::memcpy(&entry.score, fields.bytes.data(), sizeof entry.score);
    if (fields.tag == kKind) entry.kind = static_cast<SentencePieceFile::Kind>(fields.number);
  }
  if (entry.text.empty() || find_invalid_utf8(entry.text)) refuse_damaged(fields.source);
  return entry;
}

void check_type(Fields trainer) {
  while (trainer.next()) {
    if ((trainer.tag == kModelType && trainer.number != kUnigram) ||
        (trainer.tag == kByteFallback && trainer.number != 0)) {
      fail(
          "{}: expected a SentencePiece model of the unigram type without byte fallback, found another. Pass the ids "
          "with --tensors.",
          trainer.source);
    }
  }
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  return bytes += static_cast<char>(value);
}

std::string number_field(uint64_t field, uint64_t number) { return varint(field) + varint(number); }
std::string sized_field(uint64_t field, const std::string& bytes) { return number_field(field, bytes.size()) + bytes; }

}  // namespace

SentencePieceFile SentencePieceFile::read(const std::filesystem::path& path) {
  SentencePieceFile file{.source = path.string()};
  const std::string contents = read_file(path, kMostFileBytes);
  bool is_whole = false;  // The normalizer comes after the pieces, so a file cut off between fields lacks it.
  for (Fields model{contents, file.source}; model.next();) {
    if (model.tag == kPieces) file.entries.push_back(read_entry(model.inner()));
    if (model.tag == kTrainerSpec) check_type(model.inner());
    if (model.tag != kNormalizerSpec) continue;
    is_whole = true;
    for (Fields normalizer = model.inner(); normalizer.next();) {
      if (normalizer.tag == kCharsmap) file.character_map = normalizer.bytes;
    }
  }
  if (!is_whole) refuse_damaged(file.source);
  return file;
}

Vocabulary SentencePieceFile::vocabulary() const {
  Vocabulary vocabulary(source);
  for (int32_t id = 0; id < std::ssize(entries); ++id) vocabulary.add(entries[id].text, id);
  return vocabulary;
}

std::string serialize_unigram_model(const std::vector<Entry>& entries) {
  std::string model;
  for (const auto& [text, score, kind] : entries) {
    const std::string score_field = varint(kScore).append(reinterpret_cast<const char*>(&score), sizeof score);
    model += sized_field(kPieces, sized_field(kText, text) + score_field + number_field(kKind, static_cast<int>(kind)));
  }
  return model += sized_field(kNormalizerSpec, number_field(kAddDummyPrefix, 0) + number_field(kRemoveExtraSpaces, 0));
}

}  // namespace floorline
