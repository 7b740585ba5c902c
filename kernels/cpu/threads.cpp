#include "kernels/cpu/threads.h"

#include <omp.h>

#include <array>
#include <atomic>

#include "base/environment_variables.h"
#include "kernels/cpu/control_group.h"

namespace floorline::cpu {
namespace {

struct alignas(64) Share {  // One to a cache line.
  int next;
  int end;

  int take() { return std::atomic_ref(next).fetch_add(1, std::memory_order_relaxed); }
};

}  // namespace

void run_tasks(int threads, int tasks, void (*call)(const void* body, int task, int thread), const void* body) {
  // OpenMP reuses its team only from one region to the next of the same size, so it is all threads or no region.
  if (threads == 1 || tasks <= 1) {
    for (int task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }

  std::array<Share, kMaxThreads> shares;
  const auto boundary = [&](int thread) { return static_cast<int>(int64_t{tasks} * thread / threads); };
  for (int thread = 0; thread < threads; ++thread) shares[thread] = {boundary(thread), boundary(thread + 1)};

#pragma omp parallel num_threads(threads)
  {
    const int thread = omp_get_thread_num();
    for (int visited = 0; visited < threads; ++visited) {
      Share& share = shares[(thread + visited) % threads];
      for (int task = share.take(); task < share.end; task = share.take()) call(body, task, thread);
    }
  }
}

int available_threads() {
  static const std::optional<double> quota = ControlGroup().processors();
  return available_threads(quota);
}

// Rounded down, since threads that use up a quota are all stopped until its next period.
int available_threads(std::optional<double> quota) {
  const int threads = std::min(omp_get_max_threads(), most_threads());
  if (!quota || !first_set({"OMP_NUM_THREADS"}).empty()) return threads;
  return static_cast<int>(std::clamp<double>(*quota, 1, threads));
}

int most_threads() { return std::min(omp_get_thread_limit(), kMaxThreads); }

}  // namespace floorline::cpu
