#include "bench/input/text_file.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/names.h"
#include "tokenizer/unicode.h"

namespace floorline {
namespace {

class PlainLinesReader : public TextReader {
 public:
  explicit PlainLinesReader(LineReader lines) : lines_(std::move(lines)) {}

  std::optional<TextInput> next() override {
    if (!lines_.peek()) return {};
    TextInput input{.text = std::string(*lines_.peek()), .origin = lines_.origin()};
    lines_.skip();
    return input;
  }

 private:
  LineReader lines_;
};

void check_columns(const std::vector<std::string>& columns) {
  const auto is_bad = [](const std::string& name) { return name.empty() || find_invalid_utf8(name); };
  if (columns.size() > 2 || std::ranges::any_of(columns, is_bad)) {
    fail("--column: expected one name, or two for a pair, in UTF-8 and not empty.");
  }
}

}  // namespace

std::unique_ptr<TextReader> open_text_file(const std::string& path, const std::vector<std::string>& columns) {
  check_columns(columns);
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json")
    return read_json_texts(path, columns, /*is_named_as_lines=*/extension != ".json");
  LineReader lines(path);
  if (extension == ".csv") return read_table(std::move(lines), columns, ',');
  if (extension == ".tsv" || !columns.empty()) return read_table(std::move(lines), columns, '\t');
  return std::make_unique<PlainLinesReader>(std::move(lines));
}

}  // namespace floorline
