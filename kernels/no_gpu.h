#pragma once

#include <floorline/error.h>

namespace floorline {

// What open_cuda throws where no GPU is to be seen. Any other Error is of one that is there, and cannot be used.
struct NoGpu : Error {
  using Error::Error;
};

}  // namespace floorline
