#include "kernels/nvidia_libraries.h"

#include "base/error.h"
#include "kernels/cuda/cublas_lt.h"
#include "kernels/cuda/cudnn.h"

#ifdef FLOORLINE_CUPTI
#include "kernels/cuda/cupti.h"
#endif

namespace floorline {
namespace {

NvidiaLibrary try_library(std::string name, void (*load)()) {
  try {
    load();
    return {std::move(name)};
  } catch (const Error& error) {
    return {std::move(name), error.what()};
  }
}

void require_cupti() {
#ifdef FLOORLINE_CUPTI
  cuda::find_cupti();
#else
  fail("this build has no CUPTI. Install its headers, and build again.");
#endif
}

}  // namespace

std::vector<NvidiaLibrary> find_nvidia_libraries() {
  return {try_library("cublaslt", [] { cuda::cublas_lt(); }), try_library("cudnn", [] { cuda::cudnn(); }),
          try_library("cupti", require_cupti)};
}

}  // namespace floorline
