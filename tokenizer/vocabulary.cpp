#include "tokenizer/vocabulary.h"

#include <algorithm>

#include "base/error.h"
#include "tokenizer/setting.h"
#include "tokenizer/unicode.h"
#include "weights/model_file_contents.h"

namespace floorline {
namespace {

void check_for_stray_lines(const std::filesystem::path& path, const std::vector<std::string>& lines,
                           std::optional<size_t> model_size) {
  const auto stray =
      std::ranges::find_if(lines, [](const std::string& line) { return line.empty() || line.find(' ') != line.npos; });
  if (stray != lines.end())
    fail("{}:{}: expected a token, found {}, which would move every later id. Remove it.", path.string(),
         stray - lines.begin() + 1, stray->empty() ? "an empty line" : "a line with a space");
  if (model_size && lines.size() > *model_size)
    fail("{}: expected at most {} tokens (vocab_size in config.json), found {}. Remove any title or header.",
         path.string(), *model_size, lines.size());
}

}  // namespace

std::vector<std::string> read_vocabulary_lines(const std::filesystem::path& path) {
  const std::string contents = read_model_file(path, Vocabulary::kMostBytes);
  const char line_end = contents.find('\n') == std::string::npos ? '\r' : '\n';
  std::vector<std::string> lines;
  for (std::string_view rest = without_byte_order_mark(contents); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find(line_end));
    if (find_invalid_utf8(line)) {
      fail("{}:{}: the line is not UTF-8. Save the file as UTF-8.", path.string(), lines.size() + 1);
    }
    lines.emplace_back(trim_end(line));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

Vocabulary Vocabulary::read_lines(const std::filesystem::path& path, std::optional<size_t> model_size) {
  const std::vector<std::string> lines = read_vocabulary_lines(path);
  if (lines.size() != model_size) check_for_stray_lines(path, lines, model_size);
  Vocabulary vocabulary(path.string());
  int32_t id = 0;
  for (const std::string& line : lines) vocabulary.add(line, id++);
  return vocabulary;
}

Vocabulary Vocabulary::read_ids(const Setting& ids) {
  Vocabulary vocabulary(ids.file());
  for (const auto& [piece, id] : ids.ids_by_key()) vocabulary.add(piece, id);
  return vocabulary;
}

void Vocabulary::add(std::string_view piece, int32_t id) {
  if (piece.size() > kMostPieceBytes) {
    fail("{}: token {}: expected at most {} bytes, found {}. Check that the file is a vocabulary.", source_, id,
         kMostPieceBytes, piece.size());
  }
  bytes_ += piece.size();
  if (bytes_ > kMostBytes) fail("{}: the tokens exceed the limit of {} MiB in all.", source_, kMostBytes >> 20);
  ids_.set(piece, id);
  respell(id, piece);
}

void Vocabulary::respell(int32_t id, std::string_view piece) {
  if (piece.empty()) return;
  places_.set(id, 0, ends_.size());
  ends_.push_back((spellings_ += piece).size());
}

std::string_view Vocabulary::piece(int32_t id) const {
  const uint32_t place = places_.find(id, 0);
  if (place == 0) return {};
  return std::string_view(spellings_).substr(ends_[place - 1], ends_[place] - ends_[place - 1]);
}

}  // namespace floorline
