#pragma once

#include <optional>

#include "engine/runtime/batch.h"

namespace floorline {

// The batches that let floorline do a baseline's work on the padding, and none of it.

bool has_padding(const Batch& batch);

// Each row's real tokens first, since only trailing padding can be skipped. None if they are first already.
std::optional<Batch> with_padding_last(const Batch& batch);

Batch with_padding_as_tokens(Batch batch);  // For generating, which drops whatever is masked.

}  // namespace floorline
