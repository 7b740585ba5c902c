#include "bench/input/line_reader.h"

#include "base/error.h"
#include "base/open_file.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

// Latin letters in UTF-16 are valid UTF-8 too, with a NUL beside each, so they would be misread in silence.
bool looks_like_utf16(std::string_view line) {
  if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) return true;
  return line.size() >= 4 && ((line[0] == 0 && line[2] == 0) != (line[1] == 0 && line[3] == 0));
}

}  // namespace

void LineReader::Close::operator()(std::FILE* file) const {
  if (file != stdin) std::fclose(file);  // Nothing was written, so nothing can be lost.
}

LineReader::LineReader(const std::string& path, size_t most_line_bytes)
    : name_(path == "-" ? "stdin" : path),
      most_line_bytes_(most_line_bytes),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb")) {
  if (!file_) fail_with_errno(path, "open");
}

std::optional<std::string_view> LineReader::peek(size_t ahead) {
  while (lines_.size() <= ahead) {
    std::optional<std::string> line = read_line();
    if (!line) return {};
    lines_.push_back(std::move(*line));
  }
  return lines_[ahead];
}

void LineReader::skip(size_t count) {
  lines_.erase(lines_.begin(), lines_.begin() + count);
  skipped_ += count;
}

std::string LineReader::origin(size_t ahead) const { return fmt::format("{}:{}", name_, skipped_ + ahead + 1); }

std::optional<std::string> LineReader::read_line() {
  std::string line;
  int byte = getc_unlocked(file_.get());
  if (after_carriage_return_ && byte == '\n') byte = getc_unlocked(file_.get());
  for (; byte != EOF && byte != '\n' && byte != '\r'; byte = getc_unlocked(file_.get())) {
    if (line.size() == most_line_bytes_) {
      fail("{}: the line is longer than the limit of {} MiB. Split it.", origin(lines_.size()), most_line_bytes_ >> 20);
    }
    line.push_back(static_cast<char>(byte));
  }
  if (std::ferror(file_.get()) != 0) fail_with_errno(name_, "read");
  after_carriage_return_ = byte == '\r';

  if (skipped_ == 0 && lines_.empty()) {
    if (looks_like_utf16(line)) fail("{}: expected UTF-8, found UTF-16. Save the file as UTF-8.", name_);
    line = std::string(without_byte_order_mark(line));
  }
  if (const auto position = find_invalid_utf8(line)) {
    fail("{}: expected UTF-8, found 0x{:02X} at byte {}. Save the file as UTF-8 text.", origin(lines_.size()),
         static_cast<uint8_t>(line[*position]), *position + 1);
  }
  if (byte == EOF && line.empty()) return {};
  return line;
}

}  // namespace floorline
