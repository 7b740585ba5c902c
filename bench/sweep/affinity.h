#pragma once

#include <sched.h>

#include <array>

namespace floorline {

using ProcessorSet = std::array<cpu_set_t, 8>;  // Linux has up to 8,192 processors.

// Under OMP_PROC_BIND or OMP_PLACES, OpenMP pins the main thread to one core before main() begins, and any child would
// inherit that. While this lives, the calling thread has the processors that the process was started with.
class OriginalAffinity {
 public:
  OriginalAffinity();
  OriginalAffinity(const OriginalAffinity&) = delete;
  OriginalAffinity& operator=(const OriginalAffinity&) = delete;
  ~OriginalAffinity();

 private:
  ProcessorSet pinned_{};
};

}  // namespace floorline
