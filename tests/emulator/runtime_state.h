#pragma once

// What the CUDA runtime's stand-ins share: queues of work, a capture, and the last error.

#include <cuda_runtime_api.h>
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/emulator/observer.h"

namespace floorline::emulator {

using Fault = std::optional<std::string>;

struct Moment {
  std::optional<std::chrono::steady_clock::time_point> time;
  int queued_records = 0;
};

struct Work {
  std::function<Fault()> run;
  std::shared_ptr<Moment> moment;  // Recorded in place of running anything.
  Operation operation;
  uint32_t correlation = 0;
};

}  // namespace floorline::emulator

// CUDA's handles point to these types, which its headers leave incomplete.
struct CUevent_st {
  std::shared_ptr<floorline::emulator::Moment> moment = std::make_shared<floorline::emulator::Moment>();
};

struct CUgraphNode_st : floorline::emulator::Work {};

struct CUgraph_st {
  std::deque<CUgraphNode_st> work;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  std::vector<floorline::emulator::Work> queue;
  floorline::emulator::Fault fault;
  std::unique_ptr<CUgraph_st> capture;
  bool capture_spoiled = false;
};

namespace floorline::emulator {

struct Runtime {
  std::recursive_mutex mutex;
  std::set<cudaStream_t> streams;
  std::map<const void*, size_t, std::greater<>> pinned_bytes;
  std::map<const void*, size_t> allowed_shared_bytes;  // By kernel.
  Observer* observer = nullptr;
};

Runtime& runtime();
inline auto lock_runtime() { return std::scoped_lock(runtime().mutex); }

inline thread_local cudaStream_t capturing_stream = nullptr;
inline thread_local cudaError_t last_error = cudaSuccess;
inline thread_local std::array<char, 1024> last_explanation;

// cudaGetErrorString() returns the explanation, so it ends up in the Error that floorline throws.
template <typename... Arguments>
cudaError_t refuse(cudaError_t status, fmt::format_string<Arguments...> explanation, Arguments&&... arguments) {
  char* const text = last_explanation.data();
  *fmt::format_to_n(text, last_explanation.size() - 1, explanation, std::forward<Arguments>(arguments)...).out = 0;
  return last_error = status;
}

cudaError_t spoil_capture(std::string_view action);

uint32_t observe_call(Call call);  // Returns the correlation id that its work is to carry.
cudaError_t enqueue(cudaStream_t stream, Work work);
cudaError_t enqueue_by(Call call, cudaStream_t stream, Work work);
cudaError_t queue_work(Call call, cudaStream_t stream, const Operation& operation, std::function<void()> work);

// Work runs as late as CUDA allows, so that a missing synchronise gives a wrong result every time.
void run_first(cudaStream_t stream, size_t count);
void drain(cudaStream_t stream);
void drain_all();

}  // namespace floorline::emulator
