#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kernels/precision.h"

namespace floorline {

class ActivityRecorder;

enum class DeviceKind { kCpu, kCuda };

// The instructions that a CPU multiplies bf16 with. With none, it widens bf16 weights and multiplies in fp32.
enum class Bf16Unit { kOff, kAvx512, kAmx };

struct DeviceInfo {
  DeviceKind kind = DeviceKind::kCpu;
  std::string name;
  int64_t memory_bytes = 0;
  int64_t cache_bytes = 0;  // The last level.

  int threads = 1;  // These two are CPU only.
  Bf16Unit bf16_unit = Bf16Unit::kOff;

  int index = 0;               // This and the rest are CUDA only.
  int compute_capability = 0;  // 90 for 9.0.
  int multiprocessors = 0;
  int cuda_version = 0;  // The older of the driver's and the runtime's: 12030 for 12.3.
  bool has_dependent_launch = false;
  bool has_wgmma = false;  // Compute capability 9.0, and code that was compiled for sm_90a.
  bool emulated = false;   // If so, no time taken on it means anything.
};

// The most that the device was seen to do, from which floors are worked out.
struct Ceilings {
  double flops_per_second = 0;
  double bytes_per_second = 0;
  std::string date;       // Of the measuring, in UTC.
  bool was_busy = false;  // With other work meanwhile, so that they may be too low.
};

struct Clocks {
  int processor_mhz = 0;
  int memory_mhz = 0;
  bool throttled = false;
  std::optional<double> power_limit_watts;
  std::optional<int> performance_state;  // 0 is the fastest.
};

// Memory aligned to kBufferAlignment. Its first contents are unspecified.
using Buffer = std::unique_ptr<std::byte[], std::function<void(std::byte*)>>;

// Numbered moments in a stream's work: CUDA events, or readings of the host's clock. Marking never waits.
class Timeline {
 public:
  virtual ~Timeline() = default;
  virtual void mark(int moment) = 0;                      // Also while the stream is being captured.
  virtual double elapsed_us(int from, int to) const = 0;  // Once the stream has been synchronised.
  virtual void wait_for(int moment) = 0;                  // For the work ahead of its last mark, and for no more.
};

// Captured work that can be queued again, as a whole, on the stream that it came from.
class Replay {
 public:
  virtual ~Replay() = default;
  virtual void launch() = 0;
};

// An ordered queue of work, for one thread at a time. The CPU's does each thing at once.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void* handle() const = 0;  // The cudaStream_t, or null.

  // Host memory must stay untouched until synchronize().
  virtual void upload(void* device, const void* host, size_t bytes) = 0;
  virtual void download(void* host, const void* device, size_t bytes) = 0;
  virtual void fill(void* device, std::byte value, size_t bytes) = 0;
  virtual void synchronize() = 0;

  // Records what `queue_work` queues, without running it. CUDA only.
  virtual std::unique_ptr<Replay> capture(const std::function<void()>& queue_work) = 0;
  virtual int captured_activities() const = 0;  // Inside `queue_work`: the kernels, copies and fills so far.

  virtual std::unique_ptr<Timeline> make_timeline(int moments) = 0;
};

// A CPU or a GPU. Any number of threads may share one.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual std::vector<std::pair<std::string, std::string>> versions() const = 0;  // Of its driver and libraries.

  // Makes this the device that the calling thread's launches go to.
  virtual void make_current() const = 0;

  // Both throw, with the size, when there is too little memory.
  virtual Buffer allocate(size_t bytes) const = 0;
  virtual Buffer allocate_host(size_t bytes) const = 0;  // Pinned, for copies that do not block.

  virtual std::unique_ptr<Stream> make_stream() const = 0;

  virtual Ceilings measure_ceilings(Precision precision) const = 0;  // Takes a fraction of a second.
  virtual std::optional<Clocks> clocks() const = 0;                  // Where they can be read.
  virtual std::optional<int64_t> used_bytes() const = 0;             // Of a GPU's memory, by every process.

  // Throws an Error whose first sentence says briefly why not. A process can have one recorder at a time.
  virtual std::unique_ptr<ActivityRecorder> record_activity() const = 0;

  // Tells Nsight Systems or Nsight Compute, if one is attached, to start or to stop collecting.
  virtual void set_profiling(bool on) const = 0;
};

// Both throw if the device has no such mode.
void check_precision(Precision precision, const DeviceInfo& device);
void check_dependent_launch(const DeviceInfo& device);

// With 0 threads, as many as the process may use. A unit that is given is taken on trust.
std::shared_ptr<const Device> open_cpu(int threads, std::optional<Bf16Unit> bf16_unit = std::nullopt);

// Throws an Error whose first sentence says briefly why not (no driver, no such GPU), and the rest what to do about it.
std::shared_ptr<const Device> open_cuda(int index);

}  // namespace floorline
