#include "bench/sweep/job.h"

namespace floorline {

Json bench_point(const Job& job) {
  Worker worker(job.floorline, job.scratch);
  worker.ask(job.load, job.timeout_seconds);
  job.on_progress(0.2, "timing");
  Json result = worker.ask({{"do", "measure"}}, job.timeout_seconds).at("result");
  worker.finish();
  return result;
}

}  // namespace floorline
