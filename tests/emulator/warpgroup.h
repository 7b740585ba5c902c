#pragma once

// wgmma. A product is computed when it starts, but its accumulators hold poison until a wait covers it, and its factors
// must stay as they were until then. It sees only shared memory that cp.async wrote and the writer then fenced.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>
#include <span>
#include <string>

#include "weights/dtype.h"

namespace floorline::emulator {

// For the scheduler.

void begin_warpgroups(std::span<const std::byte> dynamic_shared, int threads);
std::optional<std::string> end_warpgroups();  // What the block did wrong, if anything.
void note_copy_started(const void* destination);
void note_copy_finished(const void* destination);

// For a kernel's threads.

uint32_t address_in_shared_memory(const void* dynamic_shared);
void publish_finished_copies();
void fence_registers(std::span<float> accumulators, std::source_location site);
void start_product(DType dtype, std::span<float> accumulators, uint64_t a, uint64_t b, std::source_location site);
void commit_product_group(std::source_location site);
void wait_for_product_groups(int pending_groups, std::source_location site);

}  // namespace floorline::emulator
