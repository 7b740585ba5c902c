#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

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

}  // namespace floorline
