// Stand-ins for the CUDA runtime's streams, events and graphs.

#include <algorithm>

#include "tests/emulator/runtime_state.h"

using namespace floorline::emulator;

// Streams

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  const auto lock = lock_runtime();
  *stream = *runtime().streams.insert(new CUstream_st).first;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto lock = lock_runtime();
  drain(stream);
  runtime().streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

// A fault ends a real GPU's context. Here it is reported once, so that one test's does not fail the next.
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (capturing_stream) return spoil_capture("synchronise");
  drain(stream);
  const Fault fault = std::exchange(stream->fault, {});
  return fault ? refuse(cudaErrorLaunchFailure, "{}", *fault) : cudaSuccess;
}

// Events

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  const bool external = flags == cudaEventRecordExternal;
  if (external && !stream->capture) return refuse(cudaErrorIllegalState, "only a capture takes an external event");
  if (!external && stream->capture) return cudaSuccess;  // It is only an edge in the graph, and gets no time.
  return enqueue(stream, {.moment = event->moment, .operation = {.type = cudaGraphNodeTypeEventRecord}});
}

// What was queued after the event's last record stays queued.
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto lock = lock_runtime();
  if (capturing_stream) return spoil_capture("synchronise");
  for (cudaStream_t stream : runtime().streams) {
    size_t count = stream->queue.size();
    while (count > 0 && stream->queue[count - 1].moment != event->moment) --count;
    if (count == 0) continue;
    run_first(stream, count);
    if (const Fault fault = std::exchange(stream->fault, {})) return refuse(cudaErrorLaunchFailure, "{}", *fault);
  }
  return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto lock = lock_runtime();
  const Moment& from = *start->moment;
  const Moment& to = *end->moment;
  if (from.queued_records > 0 || to.queued_records > 0) return refuse(cudaErrorNotReady, "an event is still queued");
  if (!from.time || !to.time) return refuse(cudaErrorInvalidResourceHandle, "an event was never recorded");
  *milliseconds = std::chrono::duration<float, std::milli>(*to.time - *from.time).count();
  return cudaSuccess;
}

// Graphs

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (mode != cudaStreamCaptureModeThreadLocal) return refuse(cudaErrorNotSupported, "that mode is not modelled");
  if (capturing_stream || stream->capture) return refuse(cudaErrorIllegalState, "a capture is already under way");
  stream->capture = std::make_unique<CUgraph_st>();
  capturing_stream = stream;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  *status = stream->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
  if (stream->capture_spoiled) *status = cudaStreamCaptureStatusInvalidated;
  return cudaSuccess;
}

#if CUDART_VERSION >= 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* /*id*/,
                                     cudaGraph_t* graph, const cudaGraphNode_t** /*dependencies*/,
                                     const cudaGraphEdgeData** /*edges*/, size_t* /*count*/) {
#else
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* /*id*/,
                                     cudaGraph_t* graph, const cudaGraphNode_t** /*dependencies*/, size_t* /*count*/) {
#endif
  *graph = stream->capture.get();
  return cudaStreamIsCapturing(stream, status);
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  if (!graph || (nodes && *count == 0)) return refuse(cudaErrorInvalidValue, "no graph, or no room for its nodes");
  *count = nodes ? std::min(*count, graph->work.size()) : graph->work.size();
  for (size_t i = 0; nodes && i < *count; ++i) nodes[i] = &graph->work[i];
  return cudaSuccess;
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType* type) {
  *type = node->operation.type;
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  if (capturing_stream != stream) return refuse(cudaErrorIllegalState, "this thread is not capturing that stream");
  capturing_stream = nullptr;
  std::unique_ptr<CUgraph_st> captured = std::move(stream->capture);
  if (std::exchange(stream->capture_spoiled, false))
    return refuse(cudaErrorStreamCaptureInvalidated, "an earlier call spoiled the capture");
  *graph = captured.release();
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraphExec_st{*graph};
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto lock = lock_runtime();
  if (stream == capturing_stream) return spoil_capture("launch a graph");
  const uint32_t correlation = observe_call(Call::kGraphLaunch);
  for (Work work : executable->work) {
    work.correlation = correlation;
    if (const auto status = enqueue(stream, std::move(work))) return status;
  }
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}
