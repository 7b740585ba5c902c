#include "kernels/cuda/stream.h"

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/cuda/status.h"

namespace floorline::cuda {
namespace {

// A destructor has no one to tell of a failure, and what makes one fail makes the next checked call fail too.
template <auto kDestroy>
struct Destroyer {
  void operator()(auto handle) const { kDestroy(handle); }
};

template <typename Handle, auto kDestroy>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<kDestroy>>;

using OwnedStream = Owner<cudaStream_t, cudaStreamDestroy>;
using OwnedEvent = Owner<cudaEvent_t, cudaEventDestroy>;
using OwnedGraph = Owner<cudaGraph_t, cudaGraphDestroy>;
using OwnedExecutable = Owner<cudaGraphExec_t, cudaGraphExecDestroy>;

class CudaTimeline final : public Timeline {
 public:
  CudaTimeline(cudaStream_t stream, int moments) : stream_(stream), events_(moments) {
    for (OwnedEvent& owned : events_) {
      cudaEvent_t event = nullptr;
      check(cudaEventCreate(&event), "creating an event");
      owned.reset(event);
    }
  }

  // A capture keeps the time of an event only if it is external, and nothing but a capture accepts that flag.
  void mark(int moment) override {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(stream_, &capture), "recording an event");
    const unsigned flags = capture == cudaStreamCaptureStatusNone ? cudaEventRecordDefault : cudaEventRecordExternal;
    check(cudaEventRecordWithFlags(events_.at(moment).get(), stream_, flags), "recording an event");
  }

  double elapsed_us(int from, int to) const override {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, events_.at(from).get(), events_.at(to).get()), "reading an event's time");
    return milliseconds * 1e3;
  }

  void wait_for(int moment) override { check(cudaEventSynchronize(events_.at(moment).get()), "waiting for the GPU"); }

 private:
  cudaStream_t stream_;
  std::vector<OwnedEvent> events_;
};

class CudaReplay final : public Replay {
 public:
  CudaReplay(cudaStream_t stream, cudaGraph_t graph) : stream_(stream) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, graph, 0), "instantiating a graph");
    executable_.reset(executable);
  }

  void launch() override { check(cudaGraphLaunch(executable_.get(), stream_), "launching a graph"); }

 private:
  cudaStream_t stream_;
  OwnedExecutable executable_;
};

class CudaStream final : public Stream {
 public:
  explicit CudaStream(int device_index) : device_index_(device_index) {
    select_device(device_index_);
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    stream_.reset(stream);
  }

  void* handle() const override { return stream_.get(); }

  void upload(void* device, const void* host, size_t bytes) override {
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream_.get()), "copying to the GPU");
  }

  void download(void* host, const void* device, size_t bytes) override {
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream_.get()), "copying from the GPU");
  }

  void fill(void* device, std::byte value, size_t bytes) override {
    check(cudaMemsetAsync(device, std::to_integer<int>(value), bytes, stream_.get()), "filling memory");
  }

  void synchronize() override { check(cudaStreamSynchronize(stream_.get()), "waiting for the GPU"); }

  // The thread-local mode leaves other threads free to allocate and synchronise meanwhile.
  std::unique_ptr<Replay> capture(const std::function<void()>& queue_work) override {
    select_device(device_index_);
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal), "starting a capture");
    OwnedGraph graph;
    try {
      queue_work();
    } catch (...) {
      end_capture(graph);
      cudaGetLastError();  // What was thrown says more than a spoiled capture's status.
      throw;
    }
    check(end_capture(graph), "ending a capture");
    return std::make_unique<CudaReplay>(stream_.get(), graph.get());
  }

  int captured_activities() const override {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    check(cudaStreamGetCaptureInfo(stream_.get(), &status, nullptr, &graph), "looking into a capture");
    size_t count = 0;
    check(cudaGraphGetNodes(graph, nullptr, &count), "counting a graph's nodes");
    std::vector<cudaGraphNode_t> nodes(count);
    if (count > 0) check(cudaGraphGetNodes(graph, nodes.data(), &count), "listing a graph's nodes");
    return static_cast<int>(std::ranges::count_if(nodes, [](cudaGraphNode_t node) {
      cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
      check(cudaGraphNodeGetType(node, &type), "reading a node's type");
      return type == cudaGraphNodeTypeKernel || type == cudaGraphNodeTypeMemcpy || type == cudaGraphNodeTypeMemset;
    }));
  }

  std::unique_ptr<Timeline> make_timeline(int moments) override {
    select_device(device_index_);
    return std::make_unique<CudaTimeline>(stream_.get(), moments);
  }

 private:
  cudaError_t end_capture(OwnedGraph& owned) {
    cudaGraph_t graph = nullptr;
    const cudaError_t status = cudaStreamEndCapture(stream_.get(), &graph);
    owned.reset(graph);
    return status;
  }

  int device_index_;
  OwnedStream stream_;
};

}  // namespace

std::unique_ptr<Stream> make_stream(int device_index) { return std::make_unique<CudaStream>(device_index); }

}  // namespace floorline::cuda
