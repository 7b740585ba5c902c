#pragma once

#include "bench/input/text_file.h"

namespace floorline {

// One record a line, or one array of records. A record is a string, a pair of strings or an object, and the first
// object settles which keys are read.
std::unique_ptr<TextReader> read_json_texts(const std::string& path, const std::vector<std::string>& columns,
                                            bool is_named_as_lines);

}  // namespace floorline
