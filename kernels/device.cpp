#include "kernels/device.h"

#include "base/error.h"

namespace floorline {

void check_precision(Precision precision, const DeviceInfo& device) {
  if (precision == Precision::kTf32 && device.kind == DeviceKind::kCpu)
    fail("tf32 is a mode of NVIDIA GPUs. On the CPU, choose fp32, fp16 or bf16.");
}

void check_dependent_launch(const DeviceInfo& device) {
  if (!device.has_dependent_launch)
    fail("--pdl needs a GPU of compute capability 9.0 or later, and a build for it. This run is on {}.", device.name);
}

}  // namespace floorline
