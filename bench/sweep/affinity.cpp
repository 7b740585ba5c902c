#include "bench/sweep/affinity.h"

#include "base/open_file.h"

namespace floorline {
namespace {

ProcessorSet processors_at_start;

void remember_processors(int, char**, char**) {
  sched_getaffinity(0, sizeof processors_at_start, processors_at_start.data());
}

// This runs before any library's constructor, and so before OpenMP's.
[[gnu::used, gnu::section(".preinit_array")]] const auto kRememberAtStart = &remember_processors;

}  // namespace

OriginalAffinity::OriginalAffinity() {
  if (sched_getaffinity(0, sizeof pinned_, pinned_.data()) != 0 ||
      sched_setaffinity(0, sizeof processors_at_start, processors_at_start.data()) != 0)
    fail_with_errno("the processors", "restore");
}

OriginalAffinity::~OriginalAffinity() { sched_setaffinity(0, sizeof pinned_, pinned_.data()); }

}  // namespace floorline
