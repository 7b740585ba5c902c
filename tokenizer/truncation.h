#pragma once

#include <cstdint>

#include "tokenizer/tokenizer.h"

namespace floorline {

// Takes tokens from the end or the start of each text until `max_length` are left, special ones included.
void cut_to_length(Encoding& tokens, int64_t max_length, Truncation truncation, bool from_start);

}  // namespace floorline
