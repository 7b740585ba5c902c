#include "kernels/cpu/threads.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <map>
#include <memory>
#include <vector>

#include "base/environment_variables.h"
#include "kernels/cpu/control_group.h"
#include "kernels/cpu/thread_pool.h"

namespace floorline::cpu {
namespace {

// Under OMP_PROC_BIND, OpenMP has pinned the caller to one of its places, and new threads would all inherit that.
void spread_over_openmp_places() {
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  cpu_set_t processors{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &processors);
  }
  sched_setaffinity(0, sizeof processors, &processors);  // If it is refused, the thread is only slower.
}

thread_local bool is_in_step = false;

void start_helper() {
  is_in_step = true;
  spread_over_openmp_places();
}

// Each caller has its own, by size, so that callers never wait for each other.
thread_local std::map<int, std::unique_ptr<ThreadPool>> pools;

// A forked child has none of the helpers, and so could not stop them.
void abandon_pools() {
  for (auto& [threads, pool] : pools) std::ignore = pool.release();
}

ThreadPool& pool_of(int threads) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, abandon_pools);
  std::unique_ptr<ThreadPool>& pool = pools[threads];
  if (!pool) pool = std::make_unique<ThreadPool>(threads, start_helper);
  return *pool;
}

}  // namespace

void run_tasks(int threads, int tasks, void (*call)(const void* body, int task, int thread), const void* body) {
  if (threads == 1 || tasks <= 1 || is_in_step) {
    for (int task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  ThreadPool& pool = pool_of(threads);
  is_in_step = true;
  pool.run(tasks, call, body);
  is_in_step = false;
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
