#pragma once

// The part of shim.h that stands for kernels/cuda/wgmma.cuh and tma.cuh.

#include <cuda_fp16.h>

#include <cstdint>
#include <source_location>
#include <type_traits>

#include "tests/emulator/mbarrier.h"
#include "tests/emulator/tma.h"
#include "tests/emulator/warpgroup.h"

namespace floorline::emulator {

template <typename T>
inline constexpr DType kFactorType = std::is_same_v<T, __half> ? DType::kF16 : DType::kBF16;

}  // namespace floorline::emulator

namespace floorline::cuda {

inline uint32_t shared_address(const void* shared) { return emulator::address_in_shared_memory(shared); }

inline void fence_shared_for_wgmma() {
  emulator::publish_finished_copies();
  emulator::publish_mbarriers();
}

template <int kCount>
void pin_accumulators(float (&accumulators)[kCount]) {
  emulator::pin_registers(accumulators);
}

template <int kCount>
void fence_accumulators(float (&accumulators)[kCount], std::source_location site = std::source_location::current()) {
  emulator::fence_registers(accumulators, site);
}

template <typename T, int kCount>
void wgmma_64xNx16(float (&sums)[kCount], uint64_t a, uint64_t b, int adds = 1,
                   std::source_location site = std::source_location::current()) {
  static_assert(kCount % 4 == 0 && kCount <= 128, "N is a multiple of 8, up to 256");
  emulator::start_product(emulator::kFactorType<T>, sums, a, b, adds != 0, site);
}

template <typename T>
void wgmma_64x64x16_from_registers(float (&sums)[32], const uint32_t (&a)[4], uint64_t b,
                                   std::source_location site = std::source_location::current()) {
  emulator::start_product_from_registers(emulator::kFactorType<T>, sums, a, b, site);
}

template <int kCount>
void release_registers(std::source_location site = std::source_location::current()) {
  static_assert(kCount % 8 == 0 && kCount >= 24 && kCount <= 256);
  emulator::set_register_count(kCount, false, site);
}

template <int kCount>
void claim_registers(std::source_location site = std::source_location::current()) {
  static_assert(kCount % 8 == 0 && kCount >= 24 && kCount <= 256);
  emulator::set_register_count(kCount, true, site);
}

inline void commit_products(std::source_location site = std::source_location::current()) {
  emulator::commit_product_group(site);
}

template <int kPendingGroups, int kCount>
void wait_for_products(float (&accumulators)[kCount], std::source_location site = std::source_location::current()) {
  emulator::wait_for_product_groups(kPendingGroups, accumulators, site);
}

struct Barrier {
  uint64_t state;
};

inline void initialize(Barrier& barrier, int arrivals) { emulator::initialize_mbarrier(&barrier.state, arrivals); }
inline void fence_barriers() { fence_shared_for_wgmma(); }
inline void arrive(Barrier& barrier) { emulator::arrive_on_mbarrier(&barrier.state, 0); }
inline void arrive_and_expect(Barrier& barrier, int bytes) { emulator::arrive_on_mbarrier(&barrier.state, bytes); }

inline void wait_for_phase(Barrier& barrier, int phase, std::source_location site = std::source_location::current()) {
  emulator::wait_on_mbarrier(&barrier.state, phase, site);
}

inline void copy_tile(void* shared, const CUtensorMap_st& map, int row, int column, Barrier& barrier) {
  emulator::start_tile_copy(shared, map, row, column, &barrier.state);
}

inline void prefetch_tile(const CUtensorMap_st& map, int row, int column) { emulator::check_tile(map, row, column); }
inline void prefetch_map(const CUtensorMap_st& map) { emulator::check_tensor_map(map); }

}  // namespace floorline::cuda
