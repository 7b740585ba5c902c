#pragma once

// mbarrier. A phase ends as early as it can, but the tiles that were copied in it land only when a thread waits for it.
// A GPU knows only a phase's parity, so a wait that it could take for another phase's is a fault.

#include <cstdint>
#include <optional>
#include <source_location>
#include <string>

namespace floorline::emulator {

// For the scheduler: what the block did wrong, if anything.
std::optional<std::string> end_mbarriers();

// For a kernel's threads. `object` is the barrier's 8 bytes of shared memory.

void initialize_mbarrier(uint64_t* object, int arrivals);
void publish_mbarriers();  // To TMA, those that this thread has initialised.
void arrive_on_mbarrier(uint64_t* object, int expected_bytes);
void wait_on_mbarrier(uint64_t* object, int phase, std::source_location site);

// For TMA: counts a copy to that part of dynamic shared memory towards the running phase.
void complete_on_mbarrier(uint64_t* object, uint32_t offset, uint32_t bytes);

}  // namespace floorline::emulator
