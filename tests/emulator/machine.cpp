#include "tests/emulator/machine.h"

#include <cublas_api.h>

#include <cstdlib>
#include <string_view>

#include "base/error.h"
#include "tests/emulator/cublas_lt.h"
#include "tests/emulator/cudnn.h"
#include "tests/emulator/cupti.h"
#include "tests/emulator/driver.h"

namespace floorline::emulator {
namespace {

Order order_from_environment() {
  const char* setting = std::getenv("FLOORLINE_EMULATOR_ORDER");
  const std::string_view name = setting ? setting : "forward";
  if (name == "forward") return Order::kForward;
  if (name == "reverse") return Order::kReverse;
  fail("FLOORLINE_EMULATOR_ORDER: expected forward or reverse, found \"{}\".", name);
}

Machine default_machine() {
  Machine made{.order = order_from_environment()};
  if (const char* model = std::getenv("FLOORLINE_EMULATOR_GPU"); model && *model) made.fit_gpu(model);
  made.libraries[fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR)] = find_cublas_lt_function;
  made.libraries["libcuda.so.1"] = find_driver_function;
  made.libraries["libcudnn.so.9"] = find_cudnn_function;
#ifdef FLOORLINE_CUPTI
  made.libraries[fmt::format("libcupti.so.{}", CUDART_VERSION / 1000)] = find_cupti_function;
#endif
  return made;
}

}  // namespace

void Machine::fit_gpu(std::string_view model) {
  const bool is_h100 = model == "h100" || model == "H100";
  if (!is_h100 && model != "t4" && model != "T4")
    fail("FLOORLINE_EMULATOR_GPU: expected h100 or t4, found \"{}\".", model);
  gpu_name = fmt::format("CUDA emulator on the CPU, as {}", is_h100 ? "an H100" : "a T4");
  compute_capability = compiled_for = is_h100 ? 90 : 75;
  multiprocessors = is_h100 ? 132 : 40;
  most_shared_bytes = (is_h100 ? 227 : 64) << 10;
  has_wgmma = is_h100;
}

Machine& machine() {
  static Machine instance = default_machine();
  return instance;
}

}  // namespace floorline::emulator

namespace floorline::cuda {

bool is_emulated() { return true; }

SymbolLookup open_library(std::string_view file, std::span<const std::string_view> /*parts*/) {
  const auto& libraries = emulator::machine().libraries;
  const auto found = libraries.find(file);
  return found == libraries.end() ? SymbolLookup() : found->second;
}

}  // namespace floorline::cuda
