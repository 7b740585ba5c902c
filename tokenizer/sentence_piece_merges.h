// A SentencePiece model of the BPE type lists no merges: any two pieces merge if the vocabulary has them joined.
#pragma once

#include "tokenizer/byte_pairs.h"
#include "tokenizer/sentence_piece_file.h"

namespace floorline {

// Whose way with a .model file to follow.
enum class SentencePieceManner {
  kTransformers,  // Merges go by id, and can make any entry.
  kLibrary,       // SentencePiece's go by score, and make only ordinary pieces.
};

// `vocabulary` holds the file's entries.
BytePairs derive_merges(const Vocabulary& vocabulary, const SentencePieceFile& file, SentencePieceManner manner,
                        const BytePairOptions& options);

}  // namespace floorline
