#include "tokenizer/sentence_piece_file.h"

#include <algorithm>
#include <protozero/pbf_builder.hpp>
#include <protozero/pbf_message.hpp>

#include "base/error.h"
#include "tokenizer/unicode.h"
#include "weights/model_file_contents.h"

namespace floorline {
namespace {

using Entry = SentencePieceFile::Entry;

constexpr int64_t kMostFileBytes = 32 << 20;  // XLM-RoBERTa's has 5 MiB.

// The numbers of the fields, from sentencepiece_model.proto.
enum class ModelField : protozero::pbf_tag_type { kPieces = 1, kTrainerSpec = 2, kNormalizerSpec = 3 };
enum class PieceField : protozero::pbf_tag_type { kText = 1, kScore = 2, kKind = 3 };
enum class TrainerField : protozero::pbf_tag_type {
  kModelType = 3,
  kSpaceAsSuffix = 24,
  kByteFallback = 35,
  kBosId = 41,
  kEosId = 42,
  kUnkPiece = 45,
  kBosPiece = 46,
  kEosPiece = 47
};
enum class NormalizerField : protozero::pbf_tag_type { kCharsmap = 2, kAddDummyPrefix = 3, kRemoveExtraSpaces = 4 };

constexpr int kUnigram = 1, kBytePairs = 2;

// A field of another wire type is skipped, as an unknown one is.
constexpr auto kVarint = protozero::pbf_wire_type::varint, kFixed32 = protozero::pbf_wire_type::fixed32,
               kSized = protozero::pbf_wire_type::length_delimited;

[[noreturn]] void refuse_damaged(std::string_view source) {
  fail("{}: not a SentencePiece model, or a damaged one. Restore the file that came with the model.", source);
}

Entry read_entry(protozero::pbf_message<PieceField> piece, std::string_view source) {
  Entry entry;
  while (piece.next()) {
    switch (piece.tag_and_type()) {
      case tag_and_type(PieceField::kText, kSized): entry.text = piece.get_string(); break;
      case tag_and_type(PieceField::kScore, kFixed32): entry.score = piece.get_float(); break;
      case tag_and_type(PieceField::kKind, kVarint): entry.kind = SentencePieceFile::Kind{piece.get_enum()}; break;
      default: piece.skip();
    }
  }
  if (entry.text.empty() || find_invalid_utf8(entry.text)) refuse_damaged(source);
  return entry;
}

void read_trainer(protozero::pbf_message<TrainerField> trainer, SentencePieceFile& file) {
  using enum TrainerField;
  int type = kUnigram;
  std::vector<const char*> absent_roles;
  const auto note_absence = [&](const char* role) {
    if (trainer.get_int32() < 0) absent_roles.push_back(role);
  };
  while (trainer.next()) {
    switch (trainer.tag_and_type()) {
      case tag_and_type(kModelType, kVarint): type = trainer.get_enum(); break;
      case tag_and_type(kSpaceAsSuffix, kVarint): file.ends_words_with_space = trainer.get_uint64() != 0; break;
      case tag_and_type(kByteFallback, kVarint): file.falls_back_to_bytes = trainer.get_uint64() != 0; break;
      case tag_and_type(kBosId, kVarint): note_absence("bos_token"); break;
      case tag_and_type(kEosId, kVarint): note_absence("eos_token"); break;
      case tag_and_type(kUnkPiece, kSized): file.roles["unk_token"] = trainer.get_string(); break;
      case tag_and_type(kBosPiece, kSized): file.roles["bos_token"] = trainer.get_string(); break;
      case tag_and_type(kEosPiece, kSized): file.roles["eos_token"] = trainer.get_string(); break;
      default: trainer.skip();
    }
  }
  for (const char* role : absent_roles) file.roles.erase(role);
  for (const auto& [role, token] : file.roles) {
    if (find_invalid_utf8(token)) refuse_damaged(file.source);
  }
  if (type != kUnigram && type != kBytePairs) {
    fail("{}: expected a SentencePiece model of the unigram or BPE type, found another. Pass the ids with --tensors.",
         file.source);
  }
  file.is_unigram = type == kUnigram;
}

void read_normalizer_spec(protozero::pbf_message<NormalizerField> normalizer, SentencePieceFile& file) {
  using enum NormalizerField;
  while (normalizer.next()) {
    switch (normalizer.tag_and_type()) {
      case tag_and_type(kCharsmap, kSized): file.character_map = normalizer.get_string(); break;
      case tag_and_type(kAddDummyPrefix, kVarint): file.adds_space = normalizer.get_uint64() != 0; break;
      case tag_and_type(kRemoveExtraSpaces, kVarint): file.squeezes_spaces = normalizer.get_uint64() != 0; break;
      default: normalizer.skip();
    }
  }
}

void read_model(protozero::pbf_message<ModelField> model, SentencePieceFile& file) {
  bool is_whole = false;  // The normalizer comes after the pieces, so a file cut off between fields lacks it.
  while (model.next()) {
    switch (model.tag_and_type()) {
      case tag_and_type(ModelField::kPieces, kSized):
        file.entries.push_back(read_entry(model.get_view(), file.source));
        break;
      case tag_and_type(ModelField::kTrainerSpec, kSized): read_trainer(model.get_view(), file); break;
      case tag_and_type(ModelField::kNormalizerSpec, kSized):
        is_whole = true;
        read_normalizer_spec(model.get_view(), file);
        break;
      default: model.skip();
    }
  }
  if (!is_whole) refuse_damaged(file.source);
}

}  // namespace

SentencePieceFile SentencePieceFile::read(const std::filesystem::path& path) {
  SentencePieceFile file{.source = path.string()};
  try {
    read_model(read_model_file(path, kMostFileBytes), file);
  } catch (const protozero::exception&) {
    refuse_damaged(file.source);
  }
  return file;
}

Vocabulary SentencePieceFile::vocabulary() const {
  Vocabulary vocabulary(source);
  for (int32_t id = 0; id < std::ssize(entries); ++id) vocabulary.add(entries[id].text, id);
  return vocabulary;
}

int32_t SentencePieceFile::unknown_id() const {
  const auto unknown = std::ranges::find(entries, Kind::kUnknown, &Entry::kind);
  if (unknown == entries.end()) refuse_damaged(source);
  return static_cast<int32_t>(unknown - entries.begin());
}

std::string serialize_unigram_model(const std::vector<Entry>& entries) {
  std::string bytes;
  protozero::pbf_builder<ModelField> model(bytes);
  for (const auto& [text, score, kind] : entries) {
    protozero::pbf_builder<PieceField> piece(model, ModelField::kPieces);
    piece.add_string(PieceField::kText, text);
    piece.add_float(PieceField::kScore, score);
    piece.add_enum(PieceField::kKind, static_cast<int>(kind));
  }
  protozero::pbf_builder<NormalizerField> normalizer(model, ModelField::kNormalizerSpec);
  normalizer.add_bool(NormalizerField::kAddDummyPrefix, false);
  normalizer.add_bool(NormalizerField::kRemoveExtraSpaces, false);
  normalizer.commit();
  return bytes;
}

}  // namespace floorline
