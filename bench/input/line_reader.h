#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace floorline {

// The lines of a UTF-8 file, without their ends (LF, CRLF or CR) and without a byte order mark.
class LineReader {
 public:
  static constexpr size_t kMostLineBytes = 16UL << 20;

  explicit LineReader(const std::string& path, size_t most_line_bytes = kMostLineBytes);  // "-" is stdin.

  // The line `ahead` lines on from the current one, or nothing past the end. It is valid until it is skipped.
  std::optional<std::string_view> peek(size_t ahead = 0);
  void skip(size_t count = 1);  // Lines that have been peeked at.

  const std::string& name() const { return name_; }
  std::string origin(size_t ahead = 0) const;  // "reviews.csv:17"

 private:
  struct Close {
    void operator()(std::FILE* file) const;
  };

  std::optional<std::string> read_line();

  std::string name_;
  size_t most_line_bytes_;
  std::unique_ptr<std::FILE, Close> file_;
  std::deque<std::string> lines_;
  int64_t skipped_ = 0;
  bool after_carriage_return_ = false;
};

}  // namespace floorline
