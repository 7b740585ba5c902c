#include "kernels/device.h"

#include <filesystem>

#include "base/error.h"
#include "kernels/nvidia_libraries.h"

namespace floorline {

std::shared_ptr<const Device> open_cuda(int /*index*/) {
  constexpr const char* kReason =
      "this build has no CUDA. Install CUDA Toolkit 12 or 13, put nvcc on the PATH, and build in a fresh folder.";
  if (std::error_code absent; std::filesystem::exists("/dev/nvidiactl", absent)) throw Error(kReason);
  throw Error(kReason, ErrorKind::kNoGpu);
}

std::vector<NvidiaLibrary> find_nvidia_libraries() {
  const std::string reason = "this build has no CUDA. Install CUDA Toolkit 12 or 13, and build in a fresh folder.";
  return {{"cublaslt", reason}, {"cudnn", reason}, {"cupti", reason}};
}

}  // namespace floorline
