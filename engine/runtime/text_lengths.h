#pragma once

#include <cstdint>

#include "engine/models/generation_config.h"

namespace floorline {

// Throws if the model cannot generate, or has too few positions for a prompt of this length and what is to follow it.
void check_can_generate(int64_t prompt_length, int new_tokens, const Network& network);

// Throws if the prompt leaves no room.
TextLengths lengths_for(int prompt_length, int max_new_tokens, const TextRules& rules, const Network& network);

// The new tokens that every prompt must leave room for. Unless a caller has named them, only one that is cut must.
int room_to_leave(int max_new_tokens, const TextRules& rules, const Network& network, bool truncates);

}  // namespace floorline
