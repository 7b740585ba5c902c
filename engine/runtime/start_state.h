#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "engine/runtime/plan.h"

namespace floorline {

// What a generation starts from.
struct StartState {
  std::span<const Ids> prompts;
  std::span<const TextLengths> lengths;
  std::optional<int32_t> start_id;  // After an encoder.
  uint32_t first_seed = 0;

  // Fills a copy of the plan's state before the caches, of start_state_bytes().
  void write(const Plan& plan, std::byte* copy) const;
};

size_t start_state_bytes(const Plan& plan);

// The plan's state in this slot, as it lies in `memory`, which begins as the arena does.
Operand state_in(const Plan& plan, State::Slot slot, std::byte* memory);

}  // namespace floorline
