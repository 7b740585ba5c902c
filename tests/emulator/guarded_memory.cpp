#include "tests/emulator/guarded_memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "tests/emulator/access_checks.h"
#include "tests/emulator/sanitizers.h"

namespace floorline::emulator {
namespace {

// A NaN in all three types. Each allocation gets its own, so that copying one's band into another's shows.
uint16_t next_band_value() {
  static unsigned allocations = 0;
  return 0xFF81 + allocations++ % 126;
}

}  // namespace

GuardedMemory::GuardedMemory(size_t bytes) : size_(bytes), mapping_(map_allocation(bytes, kBandBytes)) {
  pattern_.fill(next_band_value());
  restore_band(mapping_);
  restore_band(data() + size_);
  poison();
}

GuardedMemory::~GuardedMemory() {
  ASAN_UNPOISON_MEMORY_REGION(mapping_, kBandBytes);
  ASAN_UNPOISON_MEMORY_REGION(data() + size_, kBandBytes);
  unmap_allocation(mapping_, mapping_bytes());
}

void GuardedMemory::poison() { std::memset(data(), kPoison, size_); }

void GuardedMemory::set_accessible(bool accessible) {
  if (mprotect(mapping_, mapping_bytes(), accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0)
    throw std::system_error(errno, std::generic_category(), "mprotect");
}

std::optional<std::string> GuardedMemory::take_overrun() {
  const bool before = restore_band(mapping_);
  const bool after = restore_band(data() + size_);
  if (!before && !after) return std::nullopt;
  return fmt::format("{} of {} bytes", after ? "past the end" : "before the start", size_);
}

// Says whether it had to.
bool GuardedMemory::restore_band(std::byte* band) {
  ASAN_UNPOISON_MEMORY_REGION(band, kBandBytes);
  const bool changed = std::memcmp(band, pattern_.data(), kBandBytes) != 0;
  if (changed) std::memcpy(band, pattern_.data(), kBandBytes);
  ASAN_POISON_MEMORY_REGION(band, kBandBytes);
  return changed;
}

}  // namespace floorline::emulator
