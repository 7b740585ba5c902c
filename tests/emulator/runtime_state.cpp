#include "tests/emulator/runtime_state.h"

#include <algorithm>
#include <iterator>

#include "tests/emulator/device_memory.h"

namespace floorline::emulator {

// Never destroyed, because a static object may free its buffers at exit.
Runtime& runtime() {
  static auto* const instance = new Runtime;
  return *instance;
}

void set_observer(Observer* observer) {
  const auto lock = lock_runtime();
  runtime().observer = observer;
}

cudaError_t spoil_capture(std::string_view action) {
  capturing_stream->capture_spoiled = true;
  return refuse(cudaErrorStreamCaptureUnsupported, "cannot {} during a capture", action);
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  const auto lock = lock_runtime();
  if (!runtime().streams.contains(stream))
    return refuse(cudaErrorInvalidResourceHandle, "work must go to a stream of floorline's own");
  if (stream->capture_spoiled) return refuse(cudaErrorStreamCaptureInvalidated, "an earlier call spoiled the capture");
  if (work.moment && !stream->capture) ++work.moment->queued_records;
  stream->capture ? stream->capture->work.push_back({std::move(work)}) : stream->queue.push_back(std::move(work));
  return cudaSuccess;
}

uint32_t observe_call(Call call) { return runtime().observer ? runtime().observer->called(call) : 0; }

cudaError_t enqueue_by(Call call, cudaStream_t stream, Work work) {
  const auto lock = lock_runtime();
  work.correlation = observe_call(call);
  return enqueue(stream, std::move(work));
}

cudaError_t queue_work(Call call, cudaStream_t stream, const Operation& operation, std::function<void()> work) {
  const auto run = [work = std::move(work)] {
    work();
    return Fault();
  };
  return enqueue_by(call, stream, {.run = run, .operation = operation});
}

void run_first(cudaStream_t stream, size_t count) {
  if (count == 0) return;
  std::vector<Work> due = std::exchange(stream->queue, {});
  std::move(due.begin() + count, due.end(), std::back_inserter(stream->queue));
  due.resize(count);
  device_memory().set_accessible(true);
  for (const Work& work : due) {
    if (work.moment) {
      work.moment->time = std::chrono::steady_clock::now();
      --work.moment->queued_records;
    } else if (!stream->fault) {
      const Span span = span_of([&] { stream->fault = work.run(); });
      if (runtime().observer) runtime().observer->ran(work.operation, work.correlation, span);
    }
  }
  device_memory().set_accessible(false);
}

void drain(cudaStream_t stream) { run_first(stream, stream->queue.size()); }

void drain_all() { std::ranges::for_each(runtime().streams, drain); }

}  // namespace floorline::emulator
