#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kernels/registry/kernel.h"
#include "kernels/workbench/timing.h"
#include "tests/emulator/observer.h"

namespace floorline::test {

// The emulator, passed off as a real GPU whose times a test dictates. Nothing but kernels moves its clock.
class ScriptedGpu final : public Device, private emulator::Observer {
 public:
  struct Script {
    double own_kernel_us = 1000;
    double library_kernel_us = 2500;
    std::vector<std::pair<std::string, std::string>> versions{{"cublaslt", "12.8.4"}, {"cuda_driver", "12.8"}};
    bool is_full = false;
    bool has_crashed = false;
    int bad_records = 0;  // Of the next that are taken.

    double now_us = 0;
    bool has_recorded = false;
    int marks_since_recording = 0;
  };

  static constexpr int kRegisters = 40;

  explicit ScriptedGpu(int64_t cache_bytes = 0);
  ScriptedGpu(const ScriptedGpu&) = delete;
  ScriptedGpu& operator=(const ScriptedGpu&) = delete;
  ~ScriptedGpu() override;

  HostClock clock() const;

  // One that supports anything, and only takes time.
  Kernel kernel_taking(double us, std::string_view name, Origin origin = Origin::kHandWritten, int candidate = 0) const;

  const DeviceInfo& info() const override { return info_; }
  std::vector<std::pair<std::string, std::string>> versions() const override { return script.versions; }
  void make_current() const override { emulator_->make_current(); }
  Buffer allocate(size_t bytes) const override;
  Buffer allocate_host(size_t bytes) const override { return emulator_->allocate_host(bytes); }
  std::unique_ptr<Stream> make_stream() const override;
  Ceilings measure_ceilings(Precision precision) const override { return emulator_->measure_ceilings(precision); }
  std::optional<Clocks> clocks() const override { return std::nullopt; }
  std::optional<int64_t> used_bytes() const override { return emulator_->used_bytes(); }
  std::unique_ptr<ActivityRecorder> record_activity() const override;
  void set_profiling(bool on) const override { emulator_->set_profiling(on); }

  mutable Script script;

 private:
  uint32_t called(emulator::Call) override { return 0; }
  void ran(const emulator::Operation& operation, uint32_t correlation, Span span) override;

  std::shared_ptr<const Device> emulator_ = open_cuda(0);
  DeviceInfo info_ = emulator_->info();
};

}  // namespace floorline::test
