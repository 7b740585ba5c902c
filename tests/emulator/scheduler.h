#pragma once

// Runs a kernel: its blocks one after another, and each block's threads in turn, switching only where one must wait.

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>

// The scheduler sets these for whichever thread is running.
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

namespace floorline::emulator {

inline constexpr int kLanes = 32;

struct Grid {
  dim3 blocks;
  dim3 threads;
  size_t dynamic_shared_bytes = 0;
  size_t shared_limit_bytes = 0;  // For static and dynamic together.
  bool starts_early = false;      // As a dependent launch.
  std::function<void()> kernel;   // With its arguments.
};

// Stops at the kernel's first fault, and describes it. One grid runs at a time.
std::optional<std::string> run_grid(const Grid& grid);

// The rest is for a kernel's threads to call.

[[noreturn]] void fault(const char* what);
void require_sm_80();

void synchronize_block(std::source_location site);
void synchronize_warp(std::source_location site);
void wait_for_earlier_grid(std::source_location site);

// Something that single threads wait for.
class Condition {
 public:
  virtual std::string describe() const = 0;  // What is still missing, for the report of a deadlock.

 protected:
  ~Condition() = default;
};

void sleep_on(const Condition& condition, std::source_location site);
void wake_sleepers(const Condition& condition);  // The caller runs on.

// In the reverse order the sleepers run first, so that between them the two orders try both extremes.
void wake_sleepers_in_either_order(const Condition& condition);

int block_barriers_passed();

// In a dependent launch every thread must wait for the earlier grid, unless its block is warp-specialised. There a
// thread may stay idle, or be ordered after the earlier grid by an mbarrier on which a thread that has waited arrives.
void note_specialized_block();
void note_active_thread(bool has_come_to_follow_earlier_grid = false);
bool follows_earlier_grid();

// Waits for the whole warp. Then, once, `combine` gets every lane's `operands`, and leaves its results in them.
using WarpOperands = std::array<void*, kLanes>;
void combine_in_warp(void (*combine)(const WarpOperands&), void* operands, std::source_location site);

// The block's memory for the declaration that `key` stands for.
void* static_shared_memory(const void* key, size_t bytes);
void* dynamic_shared_memory();
bool is_shared_memory(const void* address, size_t bytes);
bool is_global_memory(const void* address, size_t bytes);

struct AsyncCopy {
  uint4 bytes;
  void* destination;
};

// A thread's copies stay pending until a wait covers their group, which takes them one by one.
void start_copy(const AsyncCopy& copy);
void commit_copy_group();
std::optional<AsyncCopy> take_finished_copy(int pending_groups);

}  // namespace floorline::emulator
