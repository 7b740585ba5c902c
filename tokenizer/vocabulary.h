#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/flat_map.h"
#include "tokenizer/prefix_tree.h"

namespace floorline {

class Setting;

// The lines of a vocab.txt or merges.txt, without the space at their ends or the empty ones after the last.
std::vector<std::string> read_vocabulary_lines(const std::filesystem::path& path);

// Pieces of text and their ids, both ways.
class Vocabulary {
 public:
  static constexpr size_t kMostPieceBytes = 1024;   // Bounds the work for each byte of a text.
  static constexpr size_t kMostBytes = 16UL << 20;  // Of all pieces. Half a million of them take about 5 MiB.

  Vocabulary() = default;
  explicit Vocabulary(std::string source) : source_(std::move(source)) {}

  // A vocab.txt: one piece a line, numbered from 0. Some real ones have a line that looks stray, so that is
  // allowed where the count is the model's.
  static Vocabulary read_lines(const std::filesystem::path& path, std::optional<size_t> model_size);

  // A JSON object of pieces and their ids.
  static Vocabulary read_ids(const Setting& ids);

  // A piece that is added twice keeps its later id.
  void add(std::string_view piece, int32_t id);

  // Changes what piece() gives, and not what ids() finds.
  void respell(int32_t id, std::string_view piece);

  const std::string& source() const { return source_; }  // For messages.
  const PrefixTree& ids() const { return ids_; }
  std::string_view piece(int32_t id) const;  // Empty if no piece has the id.

 private:
  std::string source_;
  PrefixTree ids_;
  // The pieces lie end to end. Allocated one by one, they would pin the pages of the JSON that they were read from.
  std::string spellings_;
  std::vector<size_t> ends_{0};
  FlatMap places_;  // In ends_, by id.
  size_t bytes_ = 0;
};

}  // namespace floorline
