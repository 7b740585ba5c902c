// The CUDA host code on machines that a test cannot otherwise have, and the rules that only the stand-ins enforce.

#include "tests/emulator/machine.h"

#include <gmock/gmock.h>

#include <cstring>
#include <map>
#include <string>

#include "tests/emulator/product_fixture.h"
#include "tests/support/errors.h"

namespace floorline::test {
namespace {

using emulator::machine;
using testing::Contains;
using testing::HasSubstr;
using testing::Key;
using testing::Not;
using testing::Pair;

class OtherMachine : public testing::Test {
 protected:
  ~OtherMachine() override { machine() = original_; }

  // The command line quotes the first sentence alone when it falls back to the CPU.
  static void expect_refusal(const std::string& cause, const std::string& remedy) {
    const std::string message = error_of([] { open_cuda(0); });
    EXPECT_EQ(message.substr(0, message.find(". ")), cause);
    EXPECT_THAT(message, HasSubstr(remedy));
  }

 private:
  emulator::Machine original_ = machine();
};

TEST_F(OtherMachine, WithNoDriver) {
  machine().driver_version = 0;
  expect_refusal("no NVIDIA driver was found", "Install one");
}

TEST_F(OtherMachine, WithAnOldDriver) {
  machine().driver_version = 11040;
  expect_refusal("the NVIDIA driver is too old", "found one for CUDA 11.4. Update it");
}

TEST_F(OtherMachine, WithADriverThatWasJustUpdated) {
  machine().driver_status = cudaErrorSystemDriverMismatch;
  expect_refusal("the NVIDIA driver's library and kernel module differ in version", "restart");
}

TEST_F(OtherMachine, WithNoGpu) {
  machine().driver_status = cudaErrorNoDevice;
  expect_refusal("the NVIDIA driver sees no GPU", "CUDA_VISIBLE_DEVICES");
}

TEST_F(OtherMachine, WithADriverThatFailsInAnotherWay) {
  machine().driver_status = cudaErrorUnknown;
  EXPECT_THAT(error_of([] { open_cuda(0); }), HasSubstr("CUDA failed while looking for GPUs"));
}

TEST_F(OtherMachine, WithAGpuOlderThanTheKernels) {
  machine().compute_capability = 70;
  expect_refusal("GPU 0 is too old", "Expected sm_75 or later, found sm_70");
}

TEST_F(OtherMachine, WithAGpuOnTheOtherSideOfSm80FromTheBuild) {
  for (const int gpu : {75, 86}) {
    machine().compute_capability = gpu;
    machine().compiled_for = gpu == 75 ? 80 : 75;
    expect_refusal("this build has no code for GPU 0 (CUDA emulator on the CPU)",
                   fmt::format("-DCMAKE_CUDA_ARCHITECTURES={} ", gpu));
    machine().compiled_for = gpu;
    EXPECT_EQ(open_cuda(0)->info().compute_capability, gpu);
  }
}

TEST_F(OtherMachine, WithAnH100OrAT4) {
  const auto abilities = [](const char* model) {
    machine().fit_gpu(model);
    const DeviceInfo gpu = open_cuda(0)->info();
    return std::tuple(gpu.compute_capability, gpu.multiprocessors, gpu.has_dependent_launch, gpu.has_wgmma);
  };
  EXPECT_EQ(abilities("t4"), std::tuple(75, 40, false, false));
  EXPECT_EQ(abilities("h100"), std::tuple(90, 132, true, true));
  machine().has_wgmma = false;  // As in a build for plain sm_90.
  EXPECT_FALSE(open_cuda(0)->info().has_wgmma);
  EXPECT_THAT(error_of([] { machine().fit_gpu("a100"); }), HasSubstr("expected h100 or t4, found \"a100\""));
}

TEST_F(OtherMachine, WithNoNvml) {
  const auto device = open_cuda(0);
  EXPECT_FALSE(device->clocks());
  EXPECT_THAT(device->versions(), Not(Contains(Key("nvidia_driver"))));
}

// The signatures and the constants are those of nvml.h.
class MachineWithNvml : public OtherMachine {
 protected:
  static constexpr int kNotSupported = 3;

  MachineWithNvml() {
    slowdown_reasons = 0;
    machine().libraries["libnvidia-ml.so.1"] = [this](const char* symbol) { return functions[symbol]; };
  }

  static int succeed() { return 0; }
  static int refuse() { return kNotSupported; }

  static int driver_version(char* text, unsigned capacity) {
    std::strncpy(text, "580.65.06", capacity);
    return 0;
  }

  static int find_gpu(const char* bus_address, void** gpu) {
    *gpu = &slowdown_reasons;
    return std::string(bus_address) == "0000:00:00.0" ? 0 : kNotSupported;
  }

  static int read_clock(void* /*gpu*/, int clock, unsigned* mhz) {
    constexpr unsigned kGraphicsSmMemoryVideo[] = {1000, 1980, 2619, 500};
    *mhz = kGraphicsSmMemoryVideo[clock];
    return 0;
  }

  static int read_reasons(void* gpu, unsigned long long* reasons) {
    *reasons = *static_cast<unsigned long long*>(gpu);
    return 0;
  }

  static int read_power_limit(void* /*gpu*/, unsigned* milliwatts) {
    *milliwatts = 700'000;
    return 0;
  }

  static int read_state(void* /*gpu*/, int* state) {
    *state = 2;
    return 0;
  }

  static inline unsigned long long slowdown_reasons = 0;
  std::map<std::string, void*> functions = {
      {"nvmlInit_v2", reinterpret_cast<void*>(succeed)},
      {"nvmlSystemGetDriverVersion", reinterpret_cast<void*>(driver_version)},
      {"nvmlDeviceGetHandleByPciBusId_v2", reinterpret_cast<void*>(find_gpu)},
      {"nvmlDeviceGetClockInfo", reinterpret_cast<void*>(read_clock)},
      {"nvmlDeviceGetPowerManagementLimit", reinterpret_cast<void*>(read_power_limit)},
      {"nvmlDeviceGetPerformanceState", reinterpret_cast<void*>(read_state)},
      {"nvmlDeviceGetCurrentClocksEventReasons", reinterpret_cast<void*>(read_reasons)},
  };
};

TEST_F(MachineWithNvml, GivesTheClocksAndTheDriversRelease) {
  const auto device = open_cuda(0);
  EXPECT_THAT(device->clocks(), testing::Optional(testing::FieldsAre(1980, 2619, false, 700.0, 2)));
  EXPECT_THAT(device->versions(), Contains(Pair("nvidia_driver", "580.65.06")));
}

TEST_F(MachineWithNvml, CountsSlowdownsAsThrottlingButNotIdlingASettingOrThePowerCap) {
  const auto device = open_cuda(0);
  for (const unsigned reason : {0x8, 0x20, 0x40, 0x80}) {
    slowdown_reasons = reason;
    EXPECT_TRUE(device->clocks().value().throttled) << reason;
  }
  slowdown_reasons = 0x1 | 0x2 | 0x4;
  EXPECT_FALSE(device->clocks().value().throttled);
}

TEST_F(MachineWithNvml, FromBeforeTheReasonsWereRenamed) {
  std::swap(functions["nvmlDeviceGetCurrentClocksEventReasons"],
            functions["nvmlDeviceGetCurrentClocksThrottleReasons"]);
  EXPECT_TRUE(open_cuda(0)->clocks());
}

TEST_F(MachineWithNvml, ThatDoesNotStart) {
  functions["nvmlInit_v2"] = reinterpret_cast<void*>(refuse);
  EXPECT_FALSE(open_cuda(0)->clocks());
}

class CublasLtStandIn : public CudaProductTest {
 protected:
  std::string refusal_of(const Product& product) {
    return error_of([&] { prepare(product).launch(); });
  }
};

TEST_F(CublasLtStandIn, HoldsAProductToWhatTheHeuristicWasPromised) {
  EXPECT_EQ(refusal_of({.misalignment = 256}), "(no error)");
  EXPECT_THAT(refusal_of({.misalignment = 16}), HasSubstr("A: expected an alignment of 256 bytes, found 16"));
  EXPECT_THAT(refusal_of({.missing_workspace = 1}), HasSubstr("workspace: expected 4096 bytes, found 4095"));
}

TEST_F(CublasLtStandIn, RefusesWhatWouldBeSlowOrIsNotModelled) {
  EXPECT_THAT(refusal_of({.padding = 1}), HasSubstr("in whole 16-byte units"));
  EXPECT_THAT(refusal_of({.epilogue = CUBLASLT_EPILOGUE_DGELU}), HasSubstr("not modelled"));
  EXPECT_THAT(refusal_of({.compute_type = CUBLAS_COMPUTE_16F}), HasSubstr("only fp32 sums"));
}

}  // namespace
}  // namespace floorline::test
