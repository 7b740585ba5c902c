#pragma once

#include "tokenizer/stages.h"

namespace floorline {

// Unicode's normalization form C. As in the tokenizers library, a composed letter has the origin of its first part.
NormalizedText compose_canonically(std::string_view text);

}  // namespace floorline
