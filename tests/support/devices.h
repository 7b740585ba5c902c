#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "base/error.h"
#include "kernels/device.h"

namespace floorline::test {

// Opens the CPU, or the GPU or emulator that the program is linked to. Without one it skips the test.
inline void open_or_skip(DeviceKind kind, std::shared_ptr<const Device>& device) {
  try {
    device = kind == DeviceKind::kCpu ? open_cpu(2) : open_cuda(0);
  } catch (const Error& error) {
    GTEST_SKIP() << "no GPU: " << error.what();
  }
}

// For suites that run on both devices: INSTANTIATE_TEST_SUITE_P(, Suite, kBothDevices, device_name).
class DeviceTest : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override { open_or_skip(GetParam(), device); }

  std::shared_ptr<const Device> device;
};

inline const auto kBothDevices = testing::Values(DeviceKind::kCpu, DeviceKind::kCuda);

inline std::string device_name(const testing::TestParamInfo<DeviceKind>& info) {
  return info.param == DeviceKind::kCpu ? "Cpu" : "Cuda";
}

// For suites about CUDA alone, whose names must start with "Cuda".
class CudaTest : public testing::Test {
 protected:
  void SetUp() override { open_or_skip(DeviceKind::kCuda, device); }

  std::shared_ptr<const Device> device;
};

}  // namespace floorline::test
