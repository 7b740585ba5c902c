#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "kernels/device.h"
#include "kernels/operand.h"

namespace floorline::cpu {

void run_tasks(int threads, int tasks, void (*call)(const void* body, int task, int thread), const void* body);

// Calls body(task, thread) for every task, without allocating. Each thread starts on its own run of neighbouring
// tasks and then helps the others, so one that the system holds up delays little. The body must not throw.
// A call from inside a task runs on that task's thread, as thread 0.
template <typename Body>
void parallel_for(int threads, int tasks, const Body& body) {
  const auto call = [](const void* erased, int task, int thread) { (*static_cast<const Body*>(erased))(task, thread); };
  run_tasks(threads, tasks, call, &body);
}

// Calls body(row) for every row of `matrix`, in tasks large enough to be worth handing out.
template <typename Body>
void for_each_row(const DeviceInfo& device, const Operand& matrix, const Body& body) {
  constexpr int kElementsPerTask = 4096;
  const int rows_per_task = ceil_div(kElementsPerTask, matrix.width);
  parallel_for(device.threads, ceil_div(matrix.rows, rows_per_task), [&](int task, int) {
    const int end = std::min(matrix.rows, (task + 1) * rows_per_task);
    for (int row = task * rows_per_task; row < end; ++row) body(row);
  });
}

inline constexpr int kMaxThreads = 256;

// How many tasks a step should have if it can, so that the threads end at about the same time.
constexpr int enough_tasks(int threads) { return threads == 1 ? 1 : 2 * threads; }

// What each thread last prepared in its part of the workspace, so that its next task need not do that again.
class HeldByThreads {
 public:
  explicit HeldByThreads(int threads) { std::fill_n(items_.begin(), threads, -1); }

  // If not, the thread is taken to prepare it now.
  bool has_already(int thread, int item) {
    if (items_[thread] == item) return true;
    items_[thread] = item;
    return false;
  }

 private:
  std::array<int, kMaxThreads> items_;
};

// OMP_NUM_THREADS, or else as many as the process may run at once.
int available_threads();
int available_threads(std::optional<double> quota);  // With this CPU quota, in processors.
int most_threads();                                  // That OpenMP would start.

}  // namespace floorline::cpu
