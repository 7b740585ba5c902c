#pragma once

// wgmma and setmaxnreg. A product is computed when it starts, and its factors must stay as they were until a wait
// covers it. Its accumulators hold poison until then, and until they are pinned, without which a compiler may read them
// early.

#include <cstdint>
#include <optional>
#include <source_location>
#include <span>
#include <string>

#include "weights/dtype.h"

namespace floorline::emulator {

// For the scheduler.

void begin_warpgroups(int threads);
std::optional<std::string> end_warpgroups();  // What the block did wrong, if anything.

// For a kernel's threads. A fence and a wait pin their accumulators too.

uint32_t address_in_shared_memory(const void* dynamic_shared);
void publish_finished_copies();
void pin_registers(std::span<float> accumulators);
void fence_registers(std::span<float> accumulators, std::source_location site);
void start_product(DType dtype, std::span<float> accumulators, uint64_t a, uint64_t b, bool adds,
                   std::source_location site);
void start_product_from_registers(DType dtype, std::span<float, 32> accumulators, std::span<const uint32_t, 4> a,
                                  uint64_t transposed_b, std::source_location site);
void commit_product_group(std::source_location site);
void wait_for_product_groups(int pending_groups, std::span<float> accumulators, std::source_location site);
void set_register_count(int count, bool claims, std::source_location site);

}  // namespace floorline::emulator
