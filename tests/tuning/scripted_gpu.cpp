#include "tests/tuning/scripted_gpu.h"

#include "base/error.h"
#include "kernels/activity.h"

namespace floorline::test {
namespace {

using Script = ScriptedGpu::Script;

class ScriptedTimeline final : public Timeline {
 public:
  ScriptedTimeline(Stream& stream, Script& script, int moments) : stream_(stream), script_(script), us_(moments) {}

  void mark(int moment) override {
    stream_.synchronize();
    us_.at(moment) = script_.now_us;
    script_.marks_since_recording += script_.has_recorded;
  }
  double elapsed_us(int from, int to) const override { return us_.at(to) - us_.at(from); }
  void wait_for(int /*moment*/) override {}  // Marking has waited.

 private:
  Stream& stream_;
  Script& script_;
  std::vector<double> us_;
};

// Kernels that only take time leave nothing in a graph, so it takes their time for them.
class ScriptedReplay final : public Replay {
 public:
  ScriptedReplay(std::unique_ptr<Replay> graph, Script& script, double us)
      : graph_(std::move(graph)), script_(script), us_(us) {}

  void launch() override {
    graph_->launch();
    script_.now_us += us_;
  }

 private:
  std::unique_ptr<Replay> graph_;
  Script& script_;
  double us_;
};

class ScriptedStream final : public Stream {
 public:
  ScriptedStream(std::unique_ptr<Stream> stream, Script& script) : stream_(std::move(stream)), script_(script) {}

  void* handle() const override { return stream_->handle(); }
  void upload(void* device, const void* host, size_t bytes) override { stream_->upload(device, host, bytes); }
  void download(void* host, const void* device, size_t bytes) override { stream_->download(host, device, bytes); }
  void fill(void* device, std::byte value, size_t bytes) override { stream_->fill(device, value, bytes); }
  int captured_activities() const override { return stream_->captured_activities(); }

  void synchronize() override {
    stream_->synchronize();
    if (script_.has_crashed) fail("an illegal memory access was encountered.");
  }

  std::unique_ptr<Replay> capture(const std::function<void()>& queue_work) override {
    const double before_us = script_.now_us;
    std::unique_ptr<Replay> graph = stream_->capture(queue_work);
    const double after_us = std::exchange(script_.now_us, before_us);
    return std::make_unique<ScriptedReplay>(std::move(graph), script_, after_us - before_us);
  }

  std::unique_ptr<Timeline> make_timeline(int moments) override {
    return std::make_unique<ScriptedTimeline>(*this, script_, moments);
  }

 private:
  std::unique_ptr<Stream> stream_;
  Script& script_;
};

class ScriptedRecorder final : public ActivityRecorder {
 public:
  explicit ScriptedRecorder(Script& script) : script_(script) { script.has_recorded = true; }

  void set_tag(std::optional<int>) override {}
  std::vector<Activity> take() override {
    if (script_.bad_records-- > 0) fail("CUPTI dropped 1 records.");
    return {{.kernel = KernelLaunch{.registers = ScriptedGpu::kRegisters}}};
  }

 private:
  Script& script_;
};

}  // namespace

ScriptedGpu::ScriptedGpu(int64_t cache_bytes) {
  info_.name = "Scripted GPU";
  info_.multiprocessors = 4;
  info_.cache_bytes = cache_bytes;
  info_.emulated = false;
  emulator::set_observer(this);
}

ScriptedGpu::~ScriptedGpu() { emulator::set_observer(nullptr); }

HostClock ScriptedGpu::clock() const {
  return [this] { return static_cast<int64_t>(1e3 * script.now_us); };
}

Kernel ScriptedGpu::kernel_taking(double us, std::string_view name, Origin origin, int candidate) const {
  return {.name = name,
          .origin = origin,
          .supports = [](const Op&, const DeviceInfo&) { return supported(); },
          .workspace_bytes = [](const Op&, const DeviceInfo&) { return size_t{0}; },
          .prepare = [](const Op&, const DeviceInfo&) { return nullptr; },
          .launch = [this, us](const Op&, const LaunchContext&) { script.now_us += us; },
          .candidate = candidate};
}

Buffer ScriptedGpu::allocate(size_t bytes) const {
  if (script.is_full) fail("out of GPU memory.");
  return emulator_->allocate(bytes);
}

std::unique_ptr<Stream> ScriptedGpu::make_stream() const {
  return std::make_unique<ScriptedStream>(emulator_->make_stream(), script);
}

std::unique_ptr<ActivityRecorder> ScriptedGpu::record_activity() const {
  return std::make_unique<ScriptedRecorder>(script);
}

void ScriptedGpu::ran(const emulator::Operation& operation, uint32_t /*correlation*/, Span /*span*/) {
  if (operation.type == cudaGraphNodeTypeKernel)
    script.now_us += operation.name ? script.library_kernel_us : script.own_kernel_us;
}

}  // namespace floorline::test
