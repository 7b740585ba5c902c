#include "tests/emulator/warpgroup.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <utility>
#include <vector>

#include "tests/emulator/async_proxy.h"
#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/warp.h"
#include "tests/emulator/widen.h"

namespace floorline::emulator {
namespace {

constexpr int kWarpsInGroup = 4;
constexpr int kWarpRows = 16;
constexpr int kProductDepth = 16;
constexpr int kMostColumns = 256;
constexpr int kRegistersInBlock = 64 << 10;

// One instruction, as one lane gives it.
struct Instruction {
  DType dtype;
  std::span<float> accumulators;
  uint64_t a = 0, b = 0;
  const uint32_t* a_fragments = nullptr;  // In place of `a`. B is then transposed.
  bool adds = true;
  int count = 0;  // Of pending groups, or of registers.
};

using Lanes = std::array<const Instruction*, kLanes>;

// Four of a lane's accumulators: two neighbouring columns in row lane / 4, and the same two 8 rows below.
using Quad = float __attribute__((vector_size(16)));

struct FactorValues {
  uint16_t a[kWarpRows * kProductDepth];
  uint16_t b[kMostColumns * kProductDepth];
  int column_step, depth_step;  // In b.
};

// Tests of wgmma spend most of their time here, on the emulator's own arrays, so the sanitizers are kept out.
__attribute__((no_sanitize("address", "undefined"), noinline)) void add_warp_product(const float* widened,
                                                                                     const FactorValues& factors,
                                                                                     int quads_in_lane, Quad* sums) {
  Quad a[kProductDepth][8];
  for (int row = 0; row < 8; ++row) {
    for (int k = 0; k < kProductDepth; ++k) {
      const float upper = widened[factors.a[row * kProductDepth + k]];
      const float lower = widened[factors.a[(row + 8) * kProductDepth + k]];
      a[k][row] = Quad{upper, upper, lower, lower};
    }
  }
  const int column_step = factors.column_step, depth_step = factors.depth_step;
  for (int pair = 0; pair < 4 * quads_in_lane; ++pair) {
    const uint16_t* b = factors.b + 2 * pair * column_step;
    Quad c[8] = {};
    for (int k = 0; k < kProductDepth; ++k, b += depth_step) {
      const float left = widened[b[0]], right = widened[b[column_step]];
      const Quad columns{left, right, left, right};
#pragma GCC unroll 8
      for (int row = 0; row < 8; ++row) c[row] += a[k][row] * columns;
    }
#pragma GCC unroll 8
    for (int row = 0; row < 8; ++row) sums[(4 * row + pair % 4) * quads_in_lane + pair / 4] += c[row];
  }
}

// One array of accumulators, in each lane of a warp.
class Accumulators {
 public:
  explicit Accumulators(const Lanes& lanes) : sums_(kLanes * lanes[0]->accumulators.size() / 4) {
    for (int lane = 0; lane < kLanes; ++lane) registers_[lane] = lanes[lane]->accumulators;
  }

  bool is(int lane, std::span<const float> registers) const {
    return registers.data() == registers_[lane].data() && registers.size() == registers_[lane].size();
  }

  Problem fence(const Lanes& lanes) {
    if (products_ > 0) return nullptr;
    for (int lane = 0; lane < kLanes; ++lane) {
      registers_[lane] = lanes[lane]->accumulators;
      if (const Problem problem = pin(lane)) return problem;
      std::memcpy(sums_of(lane), registers_[lane].data(), registers_[lane].size_bytes());
    }
    return nullptr;
  }

  // Poisons the registers, unless they have changed since the fence.
  bool withhold() {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (std::exchange(is_withheld_[lane], true)) continue;
      const std::span bytes = std::as_writable_bytes(registers_[lane]);
      if (std::memcmp(bytes.data(), sums_of(lane), bytes.size()) != 0) return false;
      std::memset(bytes.data(), kPoison, bytes.size());
    }
    return true;
  }

  void start_product(const Instruction& instruction, const FactorValues& factors) {
    ++products_;
    if (!instruction.adds) std::memset(sums_.data(), 0, sums_.size() * sizeof(Quad));
    add_warp_product(widening_table(instruction.dtype), factors, static_cast<int>(sums_.size()) / kLanes, sums_.data());
  }

  void end_product() { --products_; }

  Problem pin(int lane) {
    if (products_ > 0 || !std::exchange(is_withheld_[lane], false)) return nullptr;
    const std::span bytes = std::as_writable_bytes(registers_[lane]);
    if (bytes[0] != std::byte{kPoison} || std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) != 0)
      return "waits for a wgmma whose accumulators were written while it was in flight";
    std::memcpy(bytes.data(), sums_of(lane), bytes.size());
    return nullptr;
  }

 private:
  Quad* sums_of(int lane) { return &sums_[lane * sums_.size() / kLanes]; }

  std::array<std::span<float>, kLanes> registers_;
  std::vector<Quad> sums_;  // What they hold once every product has ended, lane after lane.
  std::array<bool, kLanes> is_withheld_{};
  int products_ = 0;  // In flight.
};

// A warp's 16 rows of its warpgroup's products.
class WarpProducts {
 public:
  WarpProducts(int warp, int registers) : first_row_(warp % kWarpsInGroup * kWarpRows), registers_(registers) {}

  bool is_busy() const { return !in_flight_.empty(); }
  uint64_t history() const { return history_; }
  int registers() const { return registers_; }

  Problem pin(int lane, std::span<const float> registers) {
    Accumulators* const array = find(lane, registers);
    return array ? array->pin(lane) : nullptr;
  }

  Problem fence(const Lanes& lanes) {
    Accumulators* const array = find(0, lanes[0]->accumulators);
    return (array ? *array : arrays_.emplace_back(lanes)).fence(lanes);
  }

  Problem start(const Lanes& lanes) {
    const Instruction& first = *lanes[0];
    for (const Instruction* lane : lanes)
      if (lane->a != first.a || lane->b != first.b || lane->adds != first.adds)
        return "gives wgmma other descriptors than the rest of its warp";
    Accumulators* const array = find(0, first.accumulators);
    if (!array || !array->withhold()) return "starts wgmma with no wgmma.fence since it last wrote the accumulators";

    Product product{.accumulators = array, .group = committed_groups_};
    static FactorValues factors;  // Too large for AddressSanitizer to set up on a stack each time.
    if (const Problem problem = read_factors(lanes, product, factors)) return problem;
    array->start_product(first, factors);
    in_flight_.push_back(product);
    for (const uint64_t word : {first.a, first.b, uint64_t{first.adds}, first.accumulators.size()}) remember(word);
    return nullptr;
  }

  Problem commit(const Lanes&) {
    ++committed_groups_;
    return nullptr;
  }

  Problem wait(const Lanes& lanes) {
    auto product = in_flight_.begin();
    for (; product != in_flight_.end() && product->group < committed_groups_ - lanes[0]->count; ++product) {
      if (!async_proxy().end_reading(product->a) || !async_proxy().end_reading(product->b))
        return "waits for a wgmma whose factors were overwritten while it was in flight";
      product->accumulators->end_product();
    }
    in_flight_.erase(in_flight_.begin(), product);
    Accumulators* const array = find(0, lanes[0]->accumulators);
    for (int lane = 0; array && lane < kLanes; ++lane)
      if (const Problem problem = array->pin(lane)) return problem;
    return nullptr;
  }

  // How many a thread starts with is the compiler's choice, so the first change may go either way.
  template <bool kClaims>
  Problem set_registers(const Lanes& lanes) {
    const int count = lanes[0]->count;
    if (std::exchange(has_set_registers_, true) && (kClaims ? count < registers_ : count > registers_))
      return "claims fewer registers than it has, or releases them down to more";
    registers_ = count;
    return nullptr;
  }

 private:
  struct Product {
    Accumulators* accumulators;
    int group;
    SharedFactor a, b;  // `a` has no rows if it came from registers.
  };

  Accumulators* find(int lane, std::span<const float> registers) {
    const auto found = std::ranges::find_if(arrays_, [&](const auto& array) { return array.is(lane, registers); });
    return found == arrays_.end() ? nullptr : &*found;
  }

  void remember(uint64_t word) { history_ = (history_ ^ history_ >> 29 ^ word) * 0x9E37'79B9'7F4A'7C15; }

  Problem read_factors(const Lanes& lanes, Product& product, FactorValues& factors) const {
    const Instruction& first = *lanes[0];
    const int columns = 2 * static_cast<int>(first.accumulators.size());
    if (first.a_fragments) {
      for (int lane = 0; lane < kLanes; ++lane)
        for (int i = 0; i < 4; ++i)  // As for mma_16x8x16.
          std::memcpy(&factors.a[(lane / 4 + i % 2 * 8) * kProductDepth + lane % 4 * 2 + i / 2 * 8],
                      &lanes[lane]->a_fragments[i], sizeof(uint32_t));
      product.b = {.descriptor = first.b, .rows = kProductDepth, .chunks_in_row = columns / 8};
      factors.column_step = 1;
      factors.depth_step = columns;
    } else {
      product.a = {.descriptor = first.a, .first_row = first_row_, .rows = kWarpRows, .chunks_in_row = 2};
      if (const Problem problem = async_proxy().start_reading(product.a, factors.a)) return problem;
      product.b = {.descriptor = first.b, .rows = columns, .chunks_in_row = 2};
      factors.column_step = kProductDepth;
      factors.depth_step = 1;
    }
    return async_proxy().start_reading(product.b, factors.b);
  }

  int first_row_;
  int registers_;  // In each thread.
  bool has_set_registers_ = false;
  std::list<Accumulators> arrays_;  // All that have been fenced.
  std::vector<Product> in_flight_;
  int committed_groups_ = 0;
  uint64_t history_ = 0;  // A hash of the products started.
};

// The running block's warps that are in whole warpgroups. This is never destroyed, as work may run at exit.
std::vector<WarpProducts>& grouped_warps() {
  static auto* const warps = new std::vector<WarpProducts>;
  return *warps;
}

// The most that a launch can give each thread.
int registers_at_launch(int threads) { return std::min(256, kRegistersInBlock / threads / 8 * 8); }

template <Problem (WarpProducts::*kExecute)(const Lanes&)>
void execute_in_warp(Instruction instruction, std::source_location site) {
  const auto combine = [](const WarpOperands& operands) {
    async_proxy();  // Faults on a GPU that has no wgmma.
    execute_unwatched([&]() -> Problem {
      const size_t warp = thread_rank() / kLanes;
      if (warp >= grouped_warps().size()) return "uses wgmma or setmaxnreg outside a whole warpgroup";
      Lanes lanes;
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<Instruction*>(operands[lane]);
      return (grouped_warps()[warp].*kExecute)(lanes);
    });
  };
  combine_in_warp(combine, &instruction, site);
}

}  // namespace

void begin_warpgroups(int threads) {
  std::vector<WarpProducts>& warps = grouped_warps();
  for (int warp = 0; machine().has_wgmma && warp < threads / (kWarpsInGroup * kLanes) * kWarpsInGroup; ++warp)
    warps.emplace_back(warp, registers_at_launch(threads));
}

std::optional<std::string> end_warpgroups() {
  std::vector<WarpProducts>& warps = grouped_warps();
  std::optional<std::string> problem;
  int claimed_registers = 0;
  for (size_t i = 0; i < warps.size(); ++i) {
    const WarpProducts& leader = warps[i - i % kWarpsInGroup];
    if (warps[i].is_busy()) problem = "a warp ended with a wgmma in flight";
    if (warps[i].history() != leader.history()) problem = "the warps of a warpgroup started different products";
    if (warps[i].registers() != leader.registers()) problem = "part of a warpgroup released or claimed registers";
    claimed_registers +=
        warps[i].registers() - registers_at_launch(static_cast<int>(blockDim.x * blockDim.y * blockDim.z));
  }
  if (!problem && claimed_registers > 0) problem = "warps claimed more registers than others released";
  warps.clear();
  return problem;
}

uint32_t address_in_shared_memory(const void* dynamic_shared) {
  const std::optional<uint32_t> offset = async_proxy().offset_of(dynamic_shared);
  if (!offset) fault("asks for the shared address of something outside its dynamic shared memory");
  return kFirstSharedAddress + *offset;
}

void publish_finished_copies() {
  AsyncProxy& shared = async_proxy();
  without_race_detection([&] { shared.fence(); });
}

void pin_registers(std::span<float> accumulators) {
  execute_unwatched([&] {
    const size_t warp = thread_rank() / kLanes;
    return warp < grouped_warps().size() ? grouped_warps()[warp].pin(lane(), accumulators) : nullptr;
  });
}

void fence_registers(std::span<float> accumulators, std::source_location site) {
  execute_in_warp<&WarpProducts::fence>({.accumulators = accumulators}, site);
}

void start_product(DType dtype, std::span<float> accumulators, uint64_t a, uint64_t b, bool adds,
                   std::source_location site) {
  execute_in_warp<&WarpProducts::start>({.dtype = dtype, .accumulators = accumulators, .a = a, .b = b, .adds = adds},
                                        site);
}

void start_product_from_registers(DType dtype, std::span<float, 32> accumulators, std::span<const uint32_t, 4> a,
                                  uint64_t transposed_b, std::source_location site) {
  execute_in_warp<&WarpProducts::start>(
      {.dtype = dtype, .accumulators = accumulators, .b = transposed_b, .a_fragments = a.data()}, site);
}

void commit_product_group(std::source_location site) { execute_in_warp<&WarpProducts::commit>({}, site); }

void wait_for_product_groups(int pending_groups, std::span<float> accumulators, std::source_location site) {
  execute_in_warp<&WarpProducts::wait>({.accumulators = accumulators, .count = pending_groups}, site);
}

void set_register_count(int count, bool claims, std::source_location site) {
  if (claims) return execute_in_warp<&WarpProducts::set_registers<true>>({.count = count}, site);
  execute_in_warp<&WarpProducts::set_registers<false>>({.count = count}, site);
}

}  // namespace floorline::emulator
