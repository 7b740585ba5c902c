#include "tests/emulator/access_checks.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <new>
#include <vector>

#include "tests/emulator/scheduler.h"

namespace floorline::emulator {
namespace {

constexpr size_t kMoatBytes = size_t{1} << 30;

struct Moated {
  uintptr_t first;  // Of the moat before it.
  uintptr_t last;   // Of the moat after it.
  uintptr_t data;
  size_t bytes;
};

bool checks_accesses = false;

// Highest first. Allocating and running kernels both hold the runtime's lock. It is never destroyed, because a static
// object may free its buffers at exit.
std::vector<Moated>& moated() {
  static auto* const all = new std::vector<Moated>;
  return *all;
}

auto moated_at_or_below(uintptr_t address) {
  return std::ranges::lower_bound(moated(), address, std::greater(), &Moated::first);
}

[[noreturn]] void report_access(const Moated& near, uintptr_t address, size_t bytes, bool is_write) {
  static std::array<char, 200> text;  // The thread's stack is never unwound.
  const bool is_before = address < near.data;
  *fmt::format_to_n(text.data(), text.size() - 1, "{} {} bytes at offset {}, {} of an allocation of {} bytes",
                    is_write ? "writes" : "reads", bytes, static_cast<intptr_t>(address - near.data),
                    is_before ? "before the start" : "past the end", near.bytes)
       .out = 0;
  fault(text.data());
}

}  // namespace

constinit thread_local bool is_in_kernel = false;

void start_checking_accesses() { checks_accesses = true; }

void check_access(const void* address, size_t bytes, bool is_write) {
  if (!is_in_kernel || bytes == 0) return;
  const auto place = reinterpret_cast<uintptr_t>(address);
  const auto near = moated_at_or_below(place);
  if (near == moated().end() || place > near->last) return;  // The stack, or a constant.
  if (const size_t offset = place - near->data; offset > near->bytes || bytes > near->bytes - offset)
    report_access(*near, place, bytes, is_write);
}

std::byte* map_allocation(size_t bytes, size_t band_bytes) {
  const size_t mapping_bytes = bytes + 2 * band_bytes, moat_bytes = checks_accesses ? kMoatBytes : 0;
  constexpr int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS, kUsable = PROT_READ | PROT_WRITE;
  void* const whole =
      mmap(nullptr, mapping_bytes + 2 * moat_bytes, checks_accesses ? PROT_NONE : kUsable, kAnonymous, -1, 0);
  if (whole == MAP_FAILED) throw std::bad_alloc();
  std::byte* const mapping = static_cast<std::byte*>(whole) + moat_bytes;
  if (!checks_accesses) return mapping;

  if (mprotect(mapping, mapping_bytes, kUsable) != 0) {
    munmap(whole, mapping_bytes + 2 * moat_bytes);
    throw std::bad_alloc();
  }
  const auto first = reinterpret_cast<uintptr_t>(whole);
  moated().insert(moated_at_or_below(first),
                  {first, first + mapping_bytes + 2 * moat_bytes - 1, first + moat_bytes + band_bytes, bytes});
  return mapping;
}

void unmap_allocation(std::byte* mapping, size_t mapping_bytes) {
  const auto place = reinterpret_cast<uintptr_t>(mapping);
  const auto found = moated_at_or_below(place);
  const size_t moat_bytes = found != moated().end() && place <= found->last ? kMoatBytes : 0;
  if (moat_bytes > 0) moated().erase(found);
  munmap(mapping - moat_bytes, mapping_bytes + 2 * moat_bytes);
}

}  // namespace floorline::emulator
