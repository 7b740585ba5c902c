#include "kernels/device.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "kernels/activity.h"
#include "kernels/cpu/bf16_unit.h"
#include "kernels/cpu/ceilings.h"
#include "kernels/cpu/memory_limit.h"
#include "kernels/cpu/threads.h"

namespace floorline {
namespace {

class HostTimeline : public Timeline {
 public:
  explicit HostTimeline(int moments) : moments_(moments) {}

  void mark(int moment) override { moments_[moment] = now_ns(); }

  double elapsed_us(int from, int to) const override { return Span{moments_[from], moments_[to]}.us(); }

  void wait_for(int) override {}

 private:
  std::vector<int64_t> moments_;
};

class ImmediateStream : public Stream {
 public:
  void* handle() const override { return nullptr; }
  void upload(void* device, const void* host, size_t bytes) override { std::memcpy(device, host, bytes); }
  void download(void* host, const void* device, size_t bytes) override { std::memcpy(host, device, bytes); }
  void fill(void* device, std::byte value, size_t bytes) override {
    std::memset(device, static_cast<int>(value), bytes);
  }
  void synchronize() override {}

  std::unique_ptr<Replay> capture(const std::function<void()>&) override {
    throw std::logic_error("the CPU has no graphs to capture");
  }

  int captured_activities() const override { return 0; }

  std::unique_ptr<Timeline> make_timeline(int moments) override { return std::make_unique<HostTimeline>(moments); }
};

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);)
    if (line.starts_with("model name") && line.find(": ") != std::string::npos) return line.substr(line.find(": ") + 2);
  return "CPU";
}

class Cpu : public Device {
 public:
  Cpu(int threads, Bf16Unit bf16_unit)
      : info_{.kind = DeviceKind::kCpu,
              .name = processor_name(),
              .memory_bytes = cpu::memory_limit_bytes(),
              .cache_bytes = std::max({sysconf(_SC_LEVEL3_CACHE_SIZE), sysconf(_SC_LEVEL2_CACHE_SIZE), 0L}),
              .threads = threads,
              .bf16_unit = bf16_unit} {}

  const DeviceInfo& info() const override { return info_; }

  std::vector<std::pair<std::string, std::string>> versions() const override {
    return {{"instruction_set", cpu::instruction_set()}};
  }

  void make_current() const override {}

  Buffer allocate(size_t bytes) const override {
    // Huge pages spare the TLB while weights stream past, and make first touches several times cheaper.
    constexpr size_t kHugePageBytes = 2 << 20;
    const bool huge = bytes >= kHugePageBytes;
    void* memory = nullptr;
    // Linux would grant more than it has, and kill the process when it is touched.
    if (bytes > static_cast<size_t>(info_.memory_bytes) ||
        posix_memalign(&memory, huge ? kHugePageBytes : kBufferAlignment, bytes) != 0)
      fail(ErrorKind::kTooLarge,
           "out of memory: {:.1f} GB are needed, and this process may use {:.1f} GB in all. Use a smaller batch or "
           "model.",
           bytes / 1e9, info_.memory_bytes / 1e9);
    if (huge) madvise(memory, bytes, MADV_HUGEPAGE);  // Only advice: where it is refused, small pages serve.
    return {static_cast<std::byte*>(memory), [](std::byte* owned) { std::free(owned); }};
  }

  Buffer allocate_host(size_t bytes) const override { return allocate(bytes); }
  std::unique_ptr<Stream> make_stream() const override { return std::make_unique<ImmediateStream>(); }
  Ceilings measure_ceilings(Precision precision) const override { return cpu::measure_ceilings(*this, precision); }
  std::optional<Clocks> clocks() const override { return std::nullopt; }
  std::optional<int64_t> used_bytes() const override { return std::nullopt; }

  std::unique_ptr<ActivityRecorder> record_activity() const override {
    fail("CUPTI records what a GPU does, and this is the CPU.");
  }

  void set_profiling(bool) const override {}

 private:
  DeviceInfo info_;
};

}  // namespace

std::shared_ptr<const Device> open_cpu(int threads, std::optional<Bf16Unit> bf16_unit) {
  if (threads < 0 || threads > cpu::kMaxThreads)
    fail("threads: expected 1 to {}, found {}.", cpu::kMaxThreads, threads);
  if (threads > cpu::most_threads())
    fail("threads: OMP_THREAD_LIMIT allows {}, and {} were asked for. Unset it.", cpu::most_threads(), threads);
  return std::make_shared<Cpu>(threads > 0 ? threads : cpu::available_threads(),
                               bf16_unit ? *bf16_unit : cpu::choose_bf16_unit());
}

}  // namespace floorline
