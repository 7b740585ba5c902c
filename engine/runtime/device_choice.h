#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/names.h"
#include "kernels/device.h"
#include "kernels/variant.h"

namespace floorline {

inline constexpr Names<Precision, 4> kPrecisionNames{
    {{"fp32", Precision::kFp32}, {"tf32", Precision::kTf32}, {"fp16", Precision::kFp16}, {"bf16", Precision::kBf16}}};

struct DeviceChoice {
  static constexpr std::string_view kForms = "auto, cpu, cuda or cuda:N";

  std::optional<DeviceKind> kind;  // None is "auto".
  int gpu = 0;

  static std::optional<DeviceChoice> parse(std::string_view word);
};

struct ChosenDevice {
  std::shared_ptr<const Device> device;
  std::string why_no_gpu;        // If "auto" fell back to the CPU,
  bool passed_over_gpu = false;  // and whether it did so although there is one.
};

ChosenDevice choose_device(const DeviceChoice& choice, int threads);

// Programmatic dependent launch.
enum class Pdl { kAuto, kOn, kOff };

inline constexpr Names<Pdl, 3> kPdlNames{{{"auto", Pdl::kAuto}, {"on", Pdl::kOn}, {"off", Pdl::kOff}}};

// Throws if PDL is asked for and the device lacks it.
KernelOptions kernel_options_for(Pdl pdl, const DeviceInfo& device);

}  // namespace floorline
