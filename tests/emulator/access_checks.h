#pragma once

// Checks each load and store of code that was compiled after checked_shim.h. An allocation then lies amid a long
// stretch of unused addresses, so an access that misses it by far is still known to be meant for it.

#include <cstddef>

namespace floorline::emulator {

extern constinit thread_local bool is_in_kernel;

void start_checking_accesses();  // Of the allocations that are made from now on.

// In a kernel, it is a fault if the bytes are near an allocation and not all inside it.
void check_access(const void* address, size_t bytes, bool is_write);

// Memory for an allocation and a band on each side. Returns the first band's address.
std::byte* map_allocation(size_t bytes, size_t band_bytes);
void unmap_allocation(std::byte* mapping, size_t mapping_bytes);

}  // namespace floorline::emulator
