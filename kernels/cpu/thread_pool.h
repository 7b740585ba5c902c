#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

namespace floorline::cpu {

using TaskFunction = void (*)(const void* body, int task, int thread);

// Threads that help one caller with its steps. A step ends when its tasks are done, whoever did them. An OpenMP region
// ends when every thread has arrived, so there one that has lost its processor holds up every step.
class ThreadPool {
 public:
  // The caller counts as one of the threads. Each of the others calls `on_start` first.
  ThreadPool(int threads, void (*on_start)());
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  void run(int tasks, TaskFunction call, const void* body) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  // A number that threads wait on: they spin briefly, and then sleep.
  class alignas(64) Signal {
   public:
    uint32_t value() const { return value_; }
    void raise();
    uint32_t wait_past(uint32_t seen, Clock::duration task_time = {});

   private:
    std::atomic<uint32_t> value_ = 0;
    std::atomic<int> sleepers_ = 0;
  };

  // One thread's run of neighbouring tasks: the next in the low half, and the end in the high.
  struct alignas(64) Share {
    std::atomic<uint64_t> tasks = 0;

    std::optional<int> take();
  };

  struct Turn {
    bool ended_step = false;
    Clock::duration task_time{};  // The mean.
  };

  void help(int thread);
  Turn work(int thread, std::optional<Clock::time_point> deadline);
  void stop();

  std::vector<Share> shares_;
  TaskFunction call_ = nullptr;
  const void* body_ = nullptr;
  std::atomic<int> callers_processor_ = -1;
  std::atomic<bool> is_stopping_ = false;
  std::vector<std::thread> helpers_;
  alignas(64) std::atomic<int> unfinished_ = 0;
  Signal started_;
  Signal finished_;
};

}  // namespace floorline::cpu
