#include "tests/emulator/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "tests/emulator/access_checks.h"
#include "tests/emulator/async_proxy.h"
#include "tests/emulator/device_memory.h"
#include "tests/emulator/fiber.h"
#include "tests/emulator/guarded_memory.h"
#include "tests/emulator/machine.h"
#include "tests/emulator/mbarrier.h"
#include "tests/emulator/sanitizers.h"
#include "tests/emulator/warpgroup.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace floorline::emulator {
namespace {

void run_threads();

struct PendingCopy {
  AsyncCopy copy;
  int group;
};

struct Thread {
  int rank = 0;
  uint3 index{};
  std::optional<std::source_location> waiting_at;
  const Condition* sleeps_on = nullptr;
  std::deque<PendingCopy> copies;
  int committed_groups = 0;
  bool has_waited = false;   // For the earlier grid.
  bool is_active = false;    // Whether it has started a copy or waited on an mbarrier.
  Fiber fiber{run_threads};  // Last, so that it has ended before the rest is destroyed.
};

// Where a block or a warp meets.
struct Barrier {
  int arrived = 0;
  std::source_location site;
  size_t round = 0;
  std::array<char, 2> race_tokens{};

  // Orders what threads do before `wait` ahead of what the others do after it. A fast thread reaches the next
  // barrier before a slow one has left this one, so two addresses take turns.
  void order_memory_around(const auto& wait) {
    void* token = &race_tokens[round % 2];
    release(token);
    wait();
    acquire(token);
  }
};

struct Warp {
  Barrier barrier;
  void (*combine)(const WarpOperands&) = nullptr;
  WarpOperands operands{};
};

struct EarlierGrid final : Condition {
  bool is_running = false;

  std::string describe() const override { return "the earlier kernel"; }
};

uint3 unflatten(uint64_t rank, dim3 size) {
  return dim3(rank % size.x, rank / size.x % size.y, rank / size.x / size.y);
}

uint64_t volume(dim3 size) { return uint64_t{size.x} * size.y * size.z; }

std::string describe(uint3 index) { return fmt::format("({}, {}, {})", index.x, index.y, index.z); }
std::string describe(std::source_location site) { return fmt::format("{}:{}", site.file_name(), site.line()); }

std::string describe_waits(std::string_view how, std::source_location own, std::source_location others) {
  return fmt::format("waits {} at {}, and others at {}", how, describe(own), describe(others));
}

// Threads outlive their grid, because stacks are slow to make. This is never destroyed, as work may run at exit.
std::deque<Thread>& thread_pool() {
  static auto* const pool = new std::deque<Thread>;
  return *pool;
}

class Scheduler {
 public:
  explicit Scheduler(const Grid& grid)
      : grid_(grid),
        reverse_(machine().order == Order::kReverse),
        warps_((volume(grid.threads) + kLanes - 1) / kLanes) {
    gridDim = grid.blocks;
    blockDim = grid.threads;
    for (size_t rank = 0; rank < volume(blockDim); ++rank) {
      Thread& thread = rank < thread_pool().size() ? thread_pool()[rank] : thread_pool().emplace_back();
      thread.rank = static_cast<int>(rank);
      thread.index = unflatten(rank, blockDim);
      threads_.push_back(&thread);
    }
    ready_.reserve(threads_.size());
    shared_.try_emplace(nullptr, grid.dynamic_shared_bytes);
  }

  std::optional<std::string> run() {
    const uint64_t blocks = volume(gridDim);
    for (uint64_t turn = 0; turn < blocks; ++turn) {
      blockIdx = unflatten(reverse_ ? blocks - 1 - turn : turn, gridDim);
      run_block();
      if (fault_) return fmt::format("in block {}, {}", describe(blockIdx), *fault_);
    }
    return std::nullopt;
  }

  Thread& current() { return *current_; }

  void run_current_thread() {
    acquire(&start_token_);
    current_->copies.clear();
    current_->committed_groups = 0;
    current_->has_waited = current_->is_active = false;
    grid_.kernel();
    release(&end_token_);
    yield(current_->fiber);
  }

  // The thread's stack is never unwound, so the message is moved off it.
  [[noreturn]] void stop(std::string what) {
    what.insert(0, fmt::format("thread {} ", describe(threadIdx)));
    fault_ = std::move(what);
    release(&end_token_);
    current_->fiber.switch_to(host_);
    std::abort();  // Nothing switches back.
  }

  void synchronize_block(std::source_location site) {
    if (block_.arrived > 0 && (site.line() != block_.site.line() || site.file_name() != block_.site.file_name()))
      stop(describe_waits("at the barrier", site, block_.site));
    block_.order_memory_around([&] { wait(block_, 0, static_cast<int>(threads_.size()), site); });
  }

  void synchronize_warp(std::source_location site) {
    Barrier& barrier = warps_[current_->rank / kLanes].barrier;
    barrier.order_memory_around([&] { combine_in_warp([](const WarpOperands&) {}, nullptr, site); });
  }

  void wait_for_earlier_grid(std::source_location site) {
    current_->has_waited = true;
    if (earlier_grid_.is_running) sleep_on(earlier_grid_, site);
  }

  void sleep_on(const Condition& condition, std::source_location site) {
    current_->waiting_at = site;
    current_->sleeps_on = &condition;
    yield(current_->fiber);
  }

  void wake_sleepers(const Condition& condition) {
    for (size_t i = 0; i < threads_.size(); ++i)
      if (Thread* thread = threads_[reverse_ ? i : threads_.size() - 1 - i]; thread->sleeps_on == &condition)
        wake(thread->rank, 1);
  }

  void wake_sleepers_in_either_order(const Condition& condition) {
    if (reverse_) ready_.push_back(current_);
    wake_sleepers(condition);
    if (reverse_) yield(current_->fiber);
  }

  int block_barriers_passed() const { return static_cast<int>(block_.round); }
  void note_specialized_block() { is_specialized_ = true; }

  void combine_in_warp(void (*combine)(const WarpOperands&), void* operands, std::source_location site) {
    const int lane = current_->rank % kLanes;
    Warp& warp = warps_[current_->rank / kLanes];
    if (warp.barrier.arrived > 0 && combine != warp.combine)
      stop(describe_waits("for its warp", site, warp.barrier.site));
    warp.combine = combine;
    warp.operands[lane] = operands;
    if (warp.barrier.arrived == kLanes - 1) combine(warp.operands);
    wait(warp.barrier, current_->rank - lane, kLanes, site);
  }

  void* shared_memory(const void* key, size_t bytes) {
    if (const auto found = shared_.find(key); found != shared_.end()) return found->second.data();
    without_race_detection([&] { shared_.try_emplace(key, bytes); });
    static_shared_bytes_ += bytes;
    if (static_shared_bytes_ > std::min(kDefaultSharedBytes, grid_.shared_limit_bytes - grid_.dynamic_shared_bytes))
      stop(fmt::format("declares too much shared memory: {} bytes, beside {} dynamic ones", static_shared_bytes_,
                       grid_.dynamic_shared_bytes));
    return shared_.at(key).data();
  }

  bool is_shared(const void* address, size_t bytes) const {
    return std::ranges::any_of(shared_, [&](const auto& entry) { return entry.second.contains(address, bytes); });
  }

 private:
  void run_block() {
    const int threads = static_cast<int>(threads_.size());
    is_specialized_ = false;
    earlier_grid_.is_running = grid_.starts_early && machine().earlier_grid;
    if (earlier_grid_.is_running) machine().earlier_grid(true);
    begin_async_proxy({shared_.at(nullptr).data(), grid_.dynamic_shared_bytes}, threads);
    begin_warpgroups(threads);
    wake(0, threads);
    release(&start_token_);
    yield(host_);
    if (earlier_grid_.is_running && !fault_) {  // It ends as late as it can: when no thread can go on.
      earlier_grid_.is_running = false;
      machine().earlier_grid(false);
      wake_sleepers(earlier_grid_);
      yield(host_);
    }
    acquire(&end_token_);
    if (!fault_) fault_ = find_deadlock();
    if (!fault_ && grid_.starts_early) fault_ = find_missing_wait();
    if (fault_) thread_pool().clear();  // Its threads are stuck in mid-kernel.
    if (const auto problem = end_warpgroups(); !fault_) fault_ = problem;
    if (const auto problem = end_mbarriers(); !fault_) fault_ = problem;
    for (auto& [key, memory] : shared_) {
      if (const auto where = memory.take_overrun()) fault_ = fmt::format("a thread wrote {} of shared memory", *where);
      memory.poison();
    }
  }

  std::optional<std::string> find_deadlock() const {
    int stuck = 0;
    std::set<std::string> places;
    std::string waits;
    for (const Thread* thread : threads_) {
      if (!thread->waiting_at) continue;
      ++stuck;
      std::string place = describe(*thread->waiting_at);
      if (thread->sleeps_on) place += " for " + thread->sleeps_on->describe();
      if (places.insert(place).second) waits += fmt::format("; thread {} waits at {}", describe(thread->index), place);
    }
    if (stuck == 0) return std::nullopt;
    return fmt::format("deadlock: {} of {} threads wait for others that never come{}", stuck, threads_.size(), waits);
  }

  std::optional<std::string> find_missing_wait() const {
    const bool some_may_idle = is_specialized_ && std::ranges::any_of(threads_, &Thread::has_waited);
    for (const Thread* thread : threads_)
      if (!thread->has_waited && (thread->is_active || !some_may_idle))
        return fmt::format("thread {} ends a dependent launch without having waited", describe(thread->index));
    return std::nullopt;
  }

  void wait(Barrier& barrier, int first_rank, int count, std::source_location site) {
    current_->waiting_at = barrier.site = site;
    if (++barrier.arrived == count) {
      barrier.arrived = 0;
      ++barrier.round;
      wake(first_rank, count);
    }
    yield(current_->fiber);
  }

  // The threads woken last run first, so a warp gets as far ahead of the others as the barriers let it.
  void wake(int first_rank, int count) {
    for (int i = 0; i < count; ++i) {
      Thread* thread = threads_[first_rank + (reverse_ ? i : count - 1 - i)];
      thread->waiting_at.reset();
      thread->sleeps_on = nullptr;
      ready_.push_back(thread);
    }
  }

  void yield(Fiber& running) {
    if (ready_.empty()) return running.switch_to(host_);
    current_ = ready_.back();
    ready_.pop_back();
    threadIdx = current_->index;
    running.switch_to(current_->fiber);
  }

  const Grid& grid_;
  const bool reverse_;
  Fiber host_;
  std::vector<Thread*> threads_;
  std::vector<Thread*> ready_;
  Thread* current_ = nullptr;
  Barrier block_;
  EarlierGrid earlier_grid_;
  bool is_specialized_ = false;
  std::vector<Warp> warps_;
  std::map<const void*, GuardedMemory> shared_;  // The dynamic memory's key is null.
  size_t static_shared_bytes_ = 0;
  std::optional<std::string> fault_;
  char start_token_ = 0;
  char end_token_ = 0;
};

Scheduler* scheduler = nullptr;

void run_threads() {
  while (true) scheduler->run_current_thread();
}

}  // namespace

std::optional<std::string> run_grid(const Grid& grid) {
  Scheduler running(grid);
  scheduler = &running;
  is_in_kernel = true;
  std::optional<std::string> found = running.run();
  is_in_kernel = false;
  scheduler = nullptr;
  return found;
}

void fault(const char* what) { scheduler->stop(what); }

void require_sm_80() {
  if (machine().compiled_for < 80) fault("uses mma or cp.async, which are traps in code from before sm_80");
}

void synchronize_block(std::source_location site) { scheduler->synchronize_block(site); }
void synchronize_warp(std::source_location site) { scheduler->synchronize_warp(site); }
void wait_for_earlier_grid(std::source_location site) { scheduler->wait_for_earlier_grid(site); }
void sleep_on(const Condition& condition, std::source_location site) { scheduler->sleep_on(condition, site); }
void wake_sleepers(const Condition& condition) { scheduler->wake_sleepers(condition); }
void wake_sleepers_in_either_order(const Condition& condition) { scheduler->wake_sleepers_in_either_order(condition); }
int block_barriers_passed() { return scheduler->block_barriers_passed(); }
void note_specialized_block() { scheduler->note_specialized_block(); }
bool follows_earlier_grid() { return scheduler->current().has_waited; }

void note_active_thread(bool has_come_to_follow_earlier_grid) {
  scheduler->current().is_active = true;
  scheduler->current().has_waited |= has_come_to_follow_earlier_grid;
}

void combine_in_warp(void (*combine)(const WarpOperands&), void* operands, std::source_location site) {
  scheduler->combine_in_warp(combine, operands, site);
}

void* static_shared_memory(const void* key, size_t bytes) { return scheduler->shared_memory(key, bytes); }
void* dynamic_shared_memory() { return scheduler->shared_memory(nullptr, 0); }
bool is_shared_memory(const void* address, size_t bytes) { return scheduler->is_shared(address, bytes); }
bool is_global_memory(const void* address, size_t bytes) { return device_memory().contains(address, bytes); }

void start_copy(const AsyncCopy& copy) {
  require_sm_80();
  note_active_thread();
  note_copy_started(copy.destination);
  Thread& thread = scheduler->current();
  thread.copies.push_back({copy, thread.committed_groups});
}

void commit_copy_group() { ++scheduler->current().committed_groups; }

std::optional<AsyncCopy> take_finished_copy(int pending_groups) {
  Thread& thread = scheduler->current();
  if (thread.copies.empty() || thread.copies.front().group >= thread.committed_groups - pending_groups)
    return std::nullopt;
  const AsyncCopy copy = thread.copies.front().copy;
  thread.copies.pop_front();
  note_copy_finished(copy.destination);
  return copy;
}

}  // namespace floorline::emulator
