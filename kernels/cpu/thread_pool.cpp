#include "kernels/cpu/thread_pool.h"

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/error.h"

namespace floorline::cpu {
namespace {

// A thread that is running ends its task within about the time of one. Once that and this margin have passed it has
// probably lost its processor, and the waiter's would serve it better.
constexpr std::chrono::microseconds kSpinMargin(50);
constexpr std::chrono::microseconds kLongestSpin(1000);

}  // namespace

void ThreadPool::Signal::raise() {
  ++value_;
  if (sleepers_ > 0) syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// std::atomic's own wait yields before it sleeps, which on a busy processor gives away a whole time slice.
uint32_t ThreadPool::Signal::wait_past(uint32_t seen, Clock::duration task_time) {
  const Clock::time_point end = Clock::now() + std::min<Clock::duration>(task_time + kSpinMargin, kLongestSpin);
  while (value_ == seen && Clock::now() < end) hwy::Pause();
  if (value_ == seen) {
    ++sleepers_;
    while (value_ == seen) syscall(SYS_futex, &value_, FUTEX_WAIT_PRIVATE, seen, nullptr);
    --sleepers_;
  }
  return value_;
}

ThreadPool::ThreadPool(int threads, void (*on_start)()) : shares_(threads) {
  try {
    for (int thread = 1; thread < threads; ++thread)
      helpers_.emplace_back([this, thread, on_start] {
        on_start();
        finished_.raise();
        help(thread);
      });
  } catch (const std::exception& error) {
    stop();
    fail("threads: {} could not be started: {}. Ask for fewer.", threads, error.what());
  }
  // Starting a thread takes time and memory, which belong to no later step.
  for (uint32_t ready = 0; ready < helpers_.size();) ready = finished_.wait_past(ready);
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  is_stopping_ = true;
  started_.raise();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::run(int tasks, TaskFunction call, const void* body) noexcept {
  call_ = call;
  body_ = body;
  unfinished_.store(tasks, std::memory_order_relaxed);
  const uint32_t finished = finished_.value();
  const auto boundary = [&](size_t thread) { return uint64_t{1} * tasks * thread / shares_.size(); };
  for (size_t thread = 0; thread < shares_.size(); ++thread)
    shares_[thread].tasks.store(boundary(thread + 1) << 32 | boundary(thread), std::memory_order_release);
  started_.raise();
  if (const Turn turn = work(0); !turn.ended_step) finished_.wait_past(finished, turn.task_time);
}

void ThreadPool::help(int thread) {
  for (uint32_t seen = started_.value(); !is_stopping_;) {
    const Turn turn = work(thread);
    if (turn.ended_step) finished_.raise();
    seen = started_.wait_past(seen, turn.task_time);
  }
}

// A helper that comes late takes the tasks of whichever step is running by then. Once it holds one, that step cannot
// end without it, so only then does it read what to call.
ThreadPool::Turn ThreadPool::work(int thread) {
  const Clock::time_point start = Clock::now();
  int done = 0;
  for (size_t visited = 0; visited < shares_.size(); ++visited) {
    std::atomic<uint64_t>& share = shares_[(thread + visited) % shares_.size()].tasks;
    for (uint64_t left = share.load(std::memory_order_relaxed); static_cast<uint32_t>(left) < left >> 32;) {
      if (!share.compare_exchange_weak(left, left + 1, std::memory_order_acquire, std::memory_order_relaxed)) continue;
      call_(body_, static_cast<int>(static_cast<uint32_t>(left++)), thread);
      ++done;
    }
  }
  if (done == 0) return {};
  return {unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done, (Clock::now() - start) / done};
}

}  // namespace floorline::cpu
