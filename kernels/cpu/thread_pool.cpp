#include "kernels/cpu/thread_pool.h"

#include <hwy/cache_control.h>
#include <linux/futex.h>
#include <sched.h>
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

// A helper that is preempted within a task stalls its step for a whole time slice. So it offers its processor between
// tasks, a little before Linux would take it. On an idle machine nobody accepts.
constexpr std::chrono::microseconds kTimeBetweenYields(2000);

// When no processor is idle, Linux tends to wake a helper on its caller's, where the two only take turns. Half of
// another is worth more. If the move is refused, the helper is only slower.
void move_off(int processor) {
  cpu_set_t allowed;
  if (sched_getcpu() != processor || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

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

std::optional<int> ThreadPool::Share::take() {
  for (uint64_t left = tasks.load(std::memory_order_relaxed); static_cast<uint32_t>(left) < left >> 32;)
    if (tasks.compare_exchange_weak(left, left + 1, std::memory_order_acquire, std::memory_order_relaxed))
      return static_cast<uint32_t>(left);
  return std::nullopt;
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
  callers_processor_.store(sched_getcpu(), std::memory_order_relaxed);
  call_ = call;
  body_ = body;
  unfinished_.store(tasks, std::memory_order_relaxed);
  const uint32_t finished = finished_.value();
  const auto boundary = [&](size_t thread) { return uint64_t{1} * tasks * thread / shares_.size(); };
  for (size_t thread = 0; thread < shares_.size(); ++thread)
    shares_[thread].tasks.store(boundary(thread + 1) << 32 | boundary(thread), std::memory_order_release);
  started_.raise();
  if (const Turn turn = work(0, std::nullopt); !turn.ended_step) finished_.wait_past(finished, turn.task_time);
}

void ThreadPool::help(int thread) {
  Clock::time_point next_yield = Clock::now() + kTimeBetweenYields;
  Clock::duration task_time{};
  for (uint32_t seen = started_.value(); !is_stopping_;) {
    move_off(callers_processor_.load(std::memory_order_relaxed));
    const Turn turn = work(thread, next_yield);
    if (turn.ended_step) finished_.raise();
    if (turn.task_time > Clock::duration()) task_time = turn.task_time;
    if (Clock::now() + turn.task_time <= next_yield) {
      seen = started_.wait_past(seen, task_time);
    } else {
      std::this_thread::yield();
      next_yield = Clock::now() + kTimeBetweenYields;
    }
  }
}

// A helper that comes late takes the tasks of whichever step is running by then. Once it holds one, that step cannot
// end without it, so only then does it read what to call.
ThreadPool::Turn ThreadPool::work(int thread, std::optional<Clock::time_point> deadline) {
  const Clock::time_point start = Clock::now();
  int done = 0;
  for (size_t visited = 0; visited < shares_.size();) {
    const std::optional<int> task = shares_[(thread + visited) % shares_.size()].take();
    if (!task) {
      ++visited;
      continue;
    }
    call_(body_, *task, thread);
    ++done;
    if (deadline && (Clock::now() - start) / done * (done + 1) > *deadline - start) break;  // Another would pass it.
  }
  if (done == 0) return {};
  return {unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done, (Clock::now() - start) / done};
}

}  // namespace floorline::cpu
