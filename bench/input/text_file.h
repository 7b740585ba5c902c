#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/input/line_reader.h"
#include "engine/answer/texts.h"

namespace floorline {

// Hands out inputs one at a time, so that a file of lines of any length takes the same memory.
class TextReader {
 public:
  virtual ~TextReader() = default;
  virtual std::optional<TextInput> next() = 0;
};

// Reads .csv, .tsv, .jsonl and .json by extension. Anything else ("-" is stdin) is one text a line, or a table if
// columns are named. `columns` names the text's column and then its pair's; it may be empty where the file leaves no
// doubt.
std::unique_ptr<TextReader> open_text_file(const std::string& path, const std::vector<std::string>& columns);

// Delimited text with a header. The header shows the separator; `usual_separator` settles a tie.
std::unique_ptr<TextReader> read_table(LineReader lines, const std::vector<std::string>& columns, char usual_separator);

// One record a line, or one array of records. A record is a string, a pair of strings or an object, and the first
// object settles which keys are read.
std::unique_ptr<TextReader> read_json_texts(const std::string& path, const std::vector<std::string>& columns,
                                            bool is_named_as_lines);

}  // namespace floorline
