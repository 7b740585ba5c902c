#pragma once

#include <string_view>

#include "engine/models/network.h"
#include "engine/passes/decoding.h"

namespace floorline {

// A generation config's end tokens, and its keys that favor, force or rule out tokens, but for the least length.
Decoding read_logit_rules(const Config& file, const Limit& vocabulary);

float read_positive(const Config& file, std::string_view key);  // 1 if it is absent.

}  // namespace floorline
