// Byte fallback: a vocabulary spells what it has no piece for with the tokens "<0x00>" to "<0xFF>".
#pragma once

#include <array>
#include <optional>

#include "tokenizer/stages.h"

namespace floorline {

std::string byte_token(uint8_t byte);

class ByteTokens {
 public:
  ByteTokens() = default;  // Has none.
  explicit ByteTokens(const Vocabulary& vocabulary);

  // Appends a token for each byte of `bytes`, all with the same range. False if any is lacking.
  bool append(std::string_view bytes, ByteRange range, std::vector<Piece>& pieces) const;

 private:
  std::array<std::optional<int32_t>, 256> ids_;
};

// Holds a run of byte tokens until it ends: as in transformers, one that is not all UTF-8 gives U+FFFD for every byte.
class ByteTokenDecoder {
 public:
  void operator()(std::vector<std::string>& pieces, bool are_last);

 private:
  std::string run_;
};

}  // namespace floorline
