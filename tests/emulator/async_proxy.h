#pragma once

// A block's dynamic shared memory, as wgmma and TMA see it. wgmma may read only what is published: by a proxy fence
// after cp.async, or by a wait on the barrier of a TMA copy.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "tests/emulator/sanitizers.h"
#include "tests/emulator/scheduler.h"

namespace floorline::emulator {

using Problem = const char*;  // Null if there is none.

// CUDA promises dynamic shared memory no more than 16 bytes of alignment, so here it has no more.
inline constexpr uint32_t kFirstSharedAddress = 1024 + 16;
inline constexpr int kChunkBytes = 16;
inline constexpr int kSwizzledRowBytes = 128;

// The offset in dynamic shared memory at which the 128-byte swizzle puts the chunk with that shared address.
constexpr uint32_t swizzled_offset(uint32_t address) {
  return (address ^ (address >> 7 & 7) << 4) - kFirstSharedAddress;
}

struct SharedRange {
  uint32_t offset;
  uint32_t bytes;
};

// What one warp reads of the tile that a wgmma's descriptor points into.
struct SharedFactor {
  uint64_t descriptor = 0;
  int first_row = 0;
  int rows = 0;
  int chunks_in_row = 0;
  uint64_t checksum = 0;
};

class AsyncProxy {
 public:
  AsyncProxy(std::span<std::byte> memory, int threads);

  std::optional<uint32_t> offset_of(const void* address) const;

  // For the running thread's cp.async.
  void withdraw(uint32_t offset);
  void deliver(uint32_t offset);
  void fence();

  // For TMA, whose bytes lie in staging(), at their destination's offset, until they land.
  Problem reserve(SharedRange range);
  std::byte* staging() const;
  void land(SharedRange range);

  // For wgmma. The values come row after row.
  Problem start_reading(SharedFactor& factor, uint16_t* values);
  bool end_reading(const SharedFactor& factor);  // Whether it is still as it was.

 private:
  enum class State : uint8_t { kUnpublished, kReserved, kPublished };

  struct Chunk {
    State state = State::kUnpublished;
    uint16_t readers = 0;  // Products in flight.
  };

  Problem visit_chunks(const SharedFactor& factor, uint64_t& checksum, const auto& visit);

  std::span<std::byte> memory_;
  std::vector<Chunk> chunks_;
  std::vector<std::vector<uint32_t>> unfenced_;  // By thread.
};

// For the scheduler.

void begin_async_proxy(std::span<std::byte> dynamic_shared, int threads);
void note_copy_started(const void* destination);
void note_copy_finished(const void* destination);

// For a kernel's threads.

AsyncProxy& async_proxy();  // A fault on a GPU that has no wgmma.

// Runs the emulator's side of an instruction, whose state all threads share, and faults if that gives a Problem.
void execute_unwatched(const auto& work) {
  Problem problem = nullptr;
  without_race_detection([&] { problem = work(); });
  if (problem) fault(problem);
}

}  // namespace floorline::emulator
