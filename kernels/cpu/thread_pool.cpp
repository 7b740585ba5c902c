#include "kernels/cpu/thread_pool.h"

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <system_error>

#include "base/error.h"

namespace floorline::cpu {
namespace {

// About what it costs to sleep and be woken. Spinning for longer gains little on a quiet machine, and on a busy one
// keeps a processor from the very thread that is awaited.
constexpr std::chrono::microseconds kSpinTime(50);

}  // namespace

void ThreadPool::Signal::raise() {
  ++value_;
  if (sleepers_ > 0) syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// std::atomic's own wait yields before it sleeps, which on a busy processor gives away a whole time slice.
uint32_t ThreadPool::Signal::wait_past(uint32_t seen) {
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point end = Clock::now() + kSpinTime; value_ == seen && Clock::now() < end;) hwy::Pause();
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
  } catch (const std::system_error& error) {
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

void ThreadPool::run(int tasks, TaskFunction call, const void* body) {
  call_ = call;
  body_ = body;
  unfinished_.store(tasks, std::memory_order_relaxed);
  const uint32_t finished = finished_.value();
  const auto boundary = [&](size_t thread) { return uint64_t{1} * tasks * thread / shares_.size(); };
  for (size_t thread = 0; thread < shares_.size(); ++thread)
    shares_[thread].tasks.store(boundary(thread + 1) << 32 | boundary(thread), std::memory_order_release);
  started_.raise();
  if (!work(0)) finished_.wait_past(finished);
}

void ThreadPool::help(int thread) {
  for (uint32_t seen = started_.value(); !is_stopping_; seen = started_.wait_past(seen))
    if (work(thread)) finished_.raise();
}

// Returns whether this ended the step. A helper that comes late takes the tasks of whichever step is running by then.
// Once it holds one, that step cannot end without it, so only then does it read what to call.
bool ThreadPool::work(int thread) {
  int done = 0;
  for (size_t visited = 0; visited < shares_.size(); ++visited) {
    std::atomic<uint64_t>& share = shares_[(thread + visited) % shares_.size()].tasks;
    for (uint64_t left = share.load(std::memory_order_relaxed); static_cast<uint32_t>(left) < left >> 32;) {
      if (!share.compare_exchange_weak(left, left + 1, std::memory_order_acquire, std::memory_order_relaxed)) continue;
      call_(body_, static_cast<int>(static_cast<uint32_t>(left++)), thread);
      ++done;
    }
  }
  return done > 0 && unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done;
}

}  // namespace floorline::cpu
