#include "tests/emulator/warpgroup.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <vector>

#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/sanitizers.h"
#include "tests/emulator/scheduler.h"
#include "tests/emulator/warp.h"
#include "tests/emulator/widen.h"

namespace floorline::emulator {
namespace {

// CUDA promises dynamic shared memory no more than 16 bytes of alignment, so here it has no more.
constexpr uint32_t kFirstSharedAddress = 1024 + 16;
constexpr int kChunkBytes = 16;
constexpr int kWarpsInGroup = 4;
constexpr int kWarpRows = 16;

using Problem = const char*;                 // Null if there is none.
using FactorRow = std::array<uint16_t, 16>;  // Along the depth.

// One instruction, as one lane gives it.
struct Instruction {
  DType dtype;
  std::span<float> accumulators;
  uint64_t a = 0, b = 0;
  int pending_groups = 0;
};

using Lanes = std::array<const Instruction*, kLanes>;

// A block's dynamic shared memory, as wgmma sees it.
class AsyncProxy {
 public:
  AsyncProxy(std::span<const std::byte> memory, int threads)
      : memory_(memory), is_published_(memory.size() / kChunkBytes), unfenced_(threads) {}

  std::optional<uint32_t> offset_of(const void* address) const {
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(memory_.data());
    return offset < memory_.size() ? std::optional<uint32_t>(offset) : std::nullopt;
  }

  void withdraw(uint32_t offset) { is_published_[offset / kChunkBytes] = false; }
  void deliver(uint32_t offset) { unfenced_[thread_rank()].push_back(offset); }

  void fence() {
    for (const uint32_t offset : unfenced_[thread_rank()]) is_published_[offset / kChunkBytes] = true;
    unfenced_[thread_rank()].clear();
  }

  // Decodes the descriptor by the PTX manual's fields, and not by the code that kernels make it with.
  Problem read(uint64_t descriptor, int first_row, std::span<FactorRow> rows) const {
    const auto field = [&](int first_bit) { return static_cast<uint32_t>(descriptor >> first_bit & 0x3FFF) << 4; };
    if (descriptor >> 62 != 1 || (descriptor >> 49 & 7) != 0)
      return "gives wgmma a swizzle other than 128 bytes, or a base offset, which the emulator does not model";
    for (int i = 0; i < 2 * std::ssize(rows); ++i) {
      const int row = first_row + i / 2;
      const uint32_t address = field(0) + row / 8 * field(32) + row % 8 * 128 + i % 2 * kChunkBytes;
      const uint32_t chunk = ((address ^ (address >> 7 & 7) << 4) - kFirstSharedAddress) / kChunkBytes;
      if (chunk >= is_published_.size()) return "gives wgmma a factor outside its shared memory";
      if (!is_published_[chunk]) return "has wgmma read shared memory that no proxy fence has published";
      std::memcpy(&rows[i / 2][i % 2 * 8], &memory_[chunk * kChunkBytes], kChunkBytes);
    }
    return nullptr;
  }

 private:
  std::span<const std::byte> memory_;
  std::vector<uint8_t> is_published_;
  std::vector<std::vector<uint32_t>> unfenced_;  // By thread.
};

// A warp's 16 rows of its warpgroup's products.
class WarpProducts {
 public:
  WarpProducts(const AsyncProxy& shared, int warp) : shared_(shared), first_row_(warp % kWarpsInGroup * kWarpRows) {}

  bool is_busy() const { return !in_flight_.empty(); }
  const std::vector<uint64_t>& history() const { return history_; }

  Problem fence(const Lanes& lanes) {
    if (is_busy()) return nullptr;
    for (int lane = 0; lane < kLanes; ++lane) registers_[lane] = lanes[lane]->accumulators;
    sums_.clear();
    for (const std::span<float> of_lane : registers_) sums_.insert(sums_.end(), of_lane.begin(), of_lane.end());
    return nullptr;
  }

  Problem start(const Lanes& lanes) {
    const Instruction& first = *lanes[0];
    if (std::ranges::any_of(lanes, [&](const Instruction* lane) { return lane->a != first.a || lane->b != first.b; }))
      return "gives wgmma other descriptors than the rest of its warp";
    if (first.accumulators.data() != registers_[0].data() || (!is_busy() && !registers_hold(sums_)))
      return "starts wgmma with no wgmma.fence since it last wrote the accumulators";
    if (!is_busy())
      for (const std::span<float> of_lane : registers_) std::memset(of_lane.data(), kPoison, of_lane.size_bytes());

    Product product{.a = first.a, .b = first.b, .group = committed_groups_};
    if (const Problem problem = read_factors(product, product.factors)) return problem;
    add_product(widening_table(first.dtype), product.factors);
    history_.push_back(first.a);
    history_.push_back(first.b);
    in_flight_.push_back(std::move(product));
    return nullptr;
  }

  Problem commit(const Lanes&) {
    ++committed_groups_;
    return nullptr;
  }

  Problem wait(const Lanes& lanes) {
    if (!is_busy()) return nullptr;
    for (; is_busy() && in_flight_.front().group < committed_groups_ - lanes[0]->pending_groups; in_flight_.pop_front())
      if (std::vector<FactorRow> now; read_factors(in_flight_.front(), now) || now != in_flight_.front().factors)
        return "waits for a wgmma whose factors were overwritten while it was in flight";
    if (is_busy()) return nullptr;

    std::vector<float> poison(sums_.size());
    std::memset(poison.data(), kPoison, poison.size() * sizeof(float));
    if (!registers_hold(poison)) return "waits for a wgmma whose accumulators were written while it was in flight";
    for (int lane = 0; lane < kLanes; ++lane)
      std::memcpy(registers_[lane].data(), &sums_[lane * per_lane()], registers_[lane].size_bytes());
    return nullptr;
  }

 private:
  struct Product {
    uint64_t a, b;
    int group;
    std::vector<FactorRow> factors;  // The warp's rows of A, and then all of B's.
  };

  int per_lane() const { return static_cast<int>(registers_[0].size()); }

  bool registers_hold(const std::vector<float>& values) const {
    const auto* bytes = reinterpret_cast<const std::byte*>(values.data());
    for (const std::span<float> of_lane : registers_) {
      if (std::memcmp(std::as_bytes(of_lane).data(), bytes, of_lane.size_bytes()) != 0) return false;
      bytes += of_lane.size_bytes();
    }
    return true;
  }

  Problem read_factors(const Product& product, std::vector<FactorRow>& rows) const {
    rows.resize(kWarpRows + 2 * per_lane());
    const Problem of_a = shared_.read(product.a, first_row_, std::span(rows).first(kWarpRows));
    return of_a ? of_a : shared_.read(product.b, 0, std::span(rows).subspan(kWarpRows));
  }

  // Each 8 columns lie in the lanes as the accumulators of one mma_16x8x16 do.
  void add_product(const float* widened, const std::vector<FactorRow>& factors) {
    float a[kWarpRows][16];
    for (int i = 0; i < kWarpRows * 16; ++i) a[i / 16][i % 16] = widened[factors[i / 16][i % 16]];
    for (int tile = 0; tile < per_lane() / 4; ++tile) {
      float b[16][8];
      for (int i = 0; i < 8 * 16; ++i) b[i % 16][i / 16] = widened[factors[kWarpRows + 8 * tile + i / 16][i % 16]];
      const TileProduct c = multiply_tiles(a, b);
      for (int lane = 0; lane < kLanes; ++lane)
        for (int i = 0; i < 4; ++i) sums_[lane * per_lane() + 4 * tile + i] += c.of(lane, i);
    }
  }

  const AsyncProxy& shared_;
  int first_row_;
  std::array<std::span<float>, kLanes> registers_;  // Those of the last fence.
  std::vector<float> sums_;                         // What they hold once every product has ended, lane after lane.
  std::deque<Product> in_flight_;
  int committed_groups_ = 0;
  std::vector<uint64_t> history_;  // Of descriptors.
};

struct Warpgroups {
  Warpgroups(std::span<const std::byte> memory, int threads) : shared(memory, threads) {
    for (int warp = 0; warp < threads / (kWarpsInGroup * kLanes) * kWarpsInGroup; ++warp)
      warps.emplace_back(shared, warp);
  }

  AsyncProxy shared;
  std::vector<WarpProducts> warps;  // Of whole warpgroups.
};

std::optional<Warpgroups> running_block;  // Only on a GPU that has wgmma.

Warpgroups& warpgroups() {
  if (!running_block) fault("uses wgmma, which this GPU lacks");
  return *running_block;
}

template <Problem (WarpProducts::*kExecute)(const Lanes&)>
void execute_in_warp(Instruction instruction, std::source_location site) {
  if (thread_rank() / kLanes >= std::ssize(warpgroups().warps)) fault("uses wgmma outside a whole warpgroup");
  const auto combine = [](const WarpOperands& operands) {
    Lanes lanes;
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<Instruction*>(operands[lane]);
    Problem problem = nullptr;
    without_race_detection([&] { problem = (running_block->warps[thread_rank() / kLanes].*kExecute)(lanes); });
    if (problem) fault(problem);
  };
  combine_in_warp(combine, &instruction, site);
}

void note_copy(const void* destination, void (AsyncProxy::*note)(uint32_t)) {
  without_race_detection([&] {
    if (!running_block) return;
    if (const auto offset = running_block->shared.offset_of(destination)) (running_block->shared.*note)(*offset);
  });
}

}  // namespace

void begin_warpgroups(std::span<const std::byte> dynamic_shared, int threads) {
  if (machine().has_wgmma) running_block.emplace(dynamic_shared, threads);
}

std::optional<std::string> end_warpgroups() {
  std::optional<std::string> problem;
  for (size_t i = 0; running_block && i < running_block->warps.size(); ++i) {
    const std::vector<WarpProducts>& warps = running_block->warps;
    if (warps[i].is_busy()) problem = "a warp ended with a wgmma in flight";
    if (warps[i].history() != warps[i - i % kWarpsInGroup].history())
      problem = "the warps of a warpgroup started different products";
  }
  running_block.reset();
  return problem;
}

void note_copy_started(const void* destination) { note_copy(destination, &AsyncProxy::withdraw); }
void note_copy_finished(const void* destination) { note_copy(destination, &AsyncProxy::deliver); }

uint32_t address_in_shared_memory(const void* dynamic_shared) {
  const std::optional<uint32_t> offset = warpgroups().shared.offset_of(dynamic_shared);
  if (!offset) fault("asks for the shared address of something outside its dynamic shared memory");
  return kFirstSharedAddress + *offset;
}

void publish_finished_copies() {
  AsyncProxy& shared = warpgroups().shared;
  without_race_detection([&] { shared.fence(); });
}

void fence_registers(std::span<float> accumulators, std::source_location site) {
  execute_in_warp<&WarpProducts::fence>({.accumulators = accumulators}, site);
}

void start_product(DType dtype, std::span<float> accumulators, uint64_t a, uint64_t b, std::source_location site) {
  execute_in_warp<&WarpProducts::start>({dtype, accumulators, a, b}, site);
}

void commit_product_group(std::source_location site) { execute_in_warp<&WarpProducts::commit>({}, site); }

void wait_for_product_groups(int pending_groups, std::source_location site) {
  execute_in_warp<&WarpProducts::wait>({.pending_groups = pending_groups}, site);
}

}  // namespace floorline::emulator
