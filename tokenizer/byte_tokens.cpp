#include "tokenizer/byte_tokens.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "tokenizer/unicode.h"
#include "tokenizer/vocabulary.h"

namespace floorline {
namespace {

std::optional<uint8_t> byte_named_by(std::string_view piece) {
  if (piece.size() != 6 || !piece.starts_with("<0x") || !piece.ends_with('>')) return {};
  uint8_t byte = 0;
  return std::from_chars(&piece[3], &piece[5], byte, 16).ptr == &piece[5] ? std::optional(byte) : std::nullopt;
}

}  // namespace

std::string byte_token(uint8_t byte) { return fmt::format("<0x{:02X}>", byte); }

ByteTokens::ByteTokens(const Vocabulary& vocabulary) {
  for (size_t byte = 0; byte < ids_.size(); ++byte) ids_[byte] = vocabulary.ids().find(byte_token(byte));
}

bool ByteTokens::append(std::string_view bytes, ByteRange range, std::vector<Piece>& pieces) const {
  if (!std::ranges::all_of(bytes, [&](uint8_t byte) { return ids_[byte].has_value(); })) return false;
  for (const uint8_t byte : bytes) pieces.push_back({*ids_[byte], range});
  return true;
}

void ByteTokenDecoder::operator()(std::vector<std::string>& pieces, bool are_last) {
  const auto end_run = [&] {
    if (find_invalid_utf8(run_)) {
      pieces.insert(pieces.end(), run_.size(), "\uFFFD");
    } else if (!run_.empty()) {
      pieces.push_back(run_);
    }
    run_.clear();
  };
  for (std::string& piece : std::exchange(pieces, {})) {
    if (const std::optional<uint8_t> byte = byte_named_by(piece)) {
      run_ += static_cast<char>(*byte);
    } else {
      end_run();
      pieces.push_back(std::move(piece));
    }
  }
  if (are_last) end_run();
}

}  // namespace floorline
