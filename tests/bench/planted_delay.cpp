// Preloaded into floorline, this makes one layer slow without the program knowing: the CPU's gather copies each row
// with memmove, and a row of this width is copied nowhere else in a pass. Nothing waits. The process's steady clock
// jumps by PLANTED_DELAY_MS, so a test can plant more than any machine's noise.

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

using Time = std::chrono::steady_clock::time_point;

constexpr size_t kPlantedBytes = 58 * sizeof(float);

std::atomic<long> planted_ms = 0;

}  // namespace

extern "C" void* planted_memmove(void* to, const void* from, size_t bytes) __asm__("memmove");
Time planted_now() __asm__("_ZNSt6chrono3_V212steady_clock3nowEv");

void* planted_memmove(void* to, const void* from, size_t bytes) {
  static const auto real = reinterpret_cast<void* (*)(void*, const void*, size_t)>(dlsym(RTLD_NEXT, "memmove"));
  if (bytes == kPlantedBytes && std::string_view(program_invocation_short_name) == "floorline")
    if (const char* delay_ms = std::getenv("PLANTED_DELAY_MS")) planted_ms += std::strtol(delay_ms, nullptr, 10);
  return real(to, from, bytes);
}

Time planted_now() {
  timespec real{};
  clock_gettime(CLOCK_MONOTONIC, &real);
  return Time(std::chrono::seconds(real.tv_sec) + std::chrono::nanoseconds(real.tv_nsec) +
              std::chrono::milliseconds(planted_ms));
}
