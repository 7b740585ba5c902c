#include "tests/emulator/async_proxy.h"

#include <bit>
#include <cstring>

#include "tests/emulator/machine.h"
#include "tests/emulator/warp.h"

namespace floorline::emulator {
namespace {

// Only on a GPU that has wgmma. It is never destroyed, as work may run at exit.
AsyncProxy* running_proxy = nullptr;

// All that a descriptor can address.
std::byte staged_bytes[256 << 10];

void note_copy(const void* destination, void (AsyncProxy::*note)(uint32_t)) {
  without_race_detection([&] {
    if (!running_proxy) return;
    if (const auto offset = running_proxy->offset_of(destination)) (running_proxy->*note)(*offset);
  });
}

}  // namespace

AsyncProxy::AsyncProxy(std::span<std::byte> memory, int threads)
    : memory_(memory), chunks_(memory.size() / kChunkBytes), unfenced_(threads) {}

std::optional<uint32_t> AsyncProxy::offset_of(const void* address) const {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory_.data());
  return offset < memory_.size() ? std::optional<uint32_t>(offset) : std::nullopt;
}

void AsyncProxy::withdraw(uint32_t offset) { chunks_[offset / kChunkBytes].state = State::kUnpublished; }
void AsyncProxy::deliver(uint32_t offset) { unfenced_[thread_rank()].push_back(offset); }

void AsyncProxy::fence() {
  for (const uint32_t offset : unfenced_[thread_rank()])
    if (State& state = chunks_[offset / kChunkBytes].state; state != State::kReserved) state = State::kPublished;
  unfenced_[thread_rank()].clear();
}

Problem AsyncProxy::reserve(SharedRange range) {
  if (range.bytes > memory_.size() - range.offset) return "has TMA copy a tile past the end of its shared memory";
  for (Chunk& chunk : std::span(chunks_).subspan(range.offset / kChunkBytes, range.bytes / kChunkBytes)) {
    if (chunk.readers > 0) return "has TMA overwrite a factor that a wgmma in flight still reads";
    if (chunk.state == State::kReserved) return "has TMA overwrite a tile whose copy no thread has waited for";
    chunk.state = State::kReserved;
  }
  return nullptr;
}

std::byte* AsyncProxy::staging() const { return staged_bytes; }

void AsyncProxy::land(SharedRange range) {
  std::memcpy(&memory_[range.offset], staging() + range.offset, range.bytes);
  for (Chunk& chunk : std::span(chunks_).subspan(range.offset / kChunkBytes, range.bytes / kChunkBytes))
    chunk.state = State::kPublished;
}

// Decodes the descriptor by the PTX manual's fields, and not by the code that kernels make it with.
Problem AsyncProxy::visit_chunks(const SharedFactor& factor, uint64_t& checksum, const auto& visit) {
  const uint64_t descriptor = factor.descriptor;
  const auto field = [&](int first_bit) { return static_cast<uint32_t>(descriptor >> first_bit & 0x3FFF) << 4; };
  const uint32_t start = field(0), stride = field(32);
  const int end_row = factor.first_row + factor.rows, chunks_in_row = factor.chunks_in_row;
  const std::span chunks(chunks_);
  const std::byte* const memory = memory_.data();
  uint64_t sum = 0;
  for (int row = factor.first_row; row < end_row; ++row) {
    for (int i = 0; i < chunks_in_row; ++i) {
      const uint32_t offset = swizzled_offset(start + row / 8 * stride + row % 8 * kSwizzledRowBytes + i * kChunkBytes);
      if (offset / kChunkBytes >= chunks.size()) return "gives wgmma a factor outside its shared memory";
      Chunk& chunk = chunks[offset / kChunkBytes];
      if (chunk.state == State::kReserved) return "has wgmma read a tile before a wait on the barrier of its TMA copy";
      if (chunk.state != State::kPublished) return "has wgmma read shared memory that no proxy fence has published";
      uint64_t words[2];
      std::memcpy(words, memory + offset, kChunkBytes);
      sum = std::rotl(sum, 7) + (words[0] * 0x9E37'79B9'7F4A'7C15 ^ words[1]);
      visit(chunk, memory + offset);
    }
  }
  checksum = sum;
  return nullptr;
}

Problem AsyncProxy::start_reading(SharedFactor& factor, uint16_t* values) {
  if (factor.descriptor >> 62 != 1 || (factor.descriptor >> 49 & 7) != 0)
    return "gives wgmma a swizzle other than 128 bytes, or a base offset, which the emulator does not model";
  return visit_chunks(factor, factor.checksum, [&](Chunk& chunk, const std::byte* bytes) {
    ++chunk.readers;
    std::memcpy(values, bytes, kChunkBytes);
    values += kChunkBytes / sizeof *values;
  });
}

bool AsyncProxy::end_reading(const SharedFactor& factor) {
  uint64_t checksum = 0;
  const Problem problem = visit_chunks(factor, checksum, [](Chunk& chunk, const std::byte*) { --chunk.readers; });
  return !problem && checksum == factor.checksum;
}

void begin_async_proxy(std::span<std::byte> dynamic_shared, int threads) {
  delete running_proxy;
  running_proxy = machine().has_wgmma ? new AsyncProxy(dynamic_shared, threads) : nullptr;
}

void note_copy_started(const void* destination) { note_copy(destination, &AsyncProxy::withdraw); }
void note_copy_finished(const void* destination) { note_copy(destination, &AsyncProxy::deliver); }

AsyncProxy& async_proxy() {
  if (!running_proxy) fault("uses wgmma, which this GPU lacks");
  return *running_proxy;
}

}  // namespace floorline::emulator
