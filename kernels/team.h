#pragma once

// For bookkeeping that is written once, and run by one CPU thread or by a CUDA block (cuda/block_team.cuh).

#include <atomic>

#ifdef __CUDACC__
#define FL_TEAM __device__ __forceinline__
#else
#define FL_TEAM inline
#endif

namespace floorline {

struct OneThread {
  // Shares out visit(0) to visit(count - 1). When it returns, the whole team sees what they wrote.
  template <typename Visit>
  static void for_each(int count, const Visit& visit) {
    for (int i = 0; i < count; ++i) visit(i);
  }

  // Shares out take(value, 0) to take(value, count - 1), and gives the whole team its members' values combined. Each
  // starts from `value`, which must be neutral.
  template <typename Value, typename Take, typename Combine>
  static Value map_reduce(int count, Value value, const Take& take, const Combine&) {
    for (int i = 0; i < count; ++i) take(value, i);
    return value;
  }
};

// For where several of a team may store the same value at once.
template <typename Value>
FL_TEAM void store_in_unison(Value& place, Value value) {
#ifdef __CUDACC__
  place = value;
#else
  std::atomic_ref(place).store(value, std::memory_order_relaxed);
#endif
}

}  // namespace floorline
