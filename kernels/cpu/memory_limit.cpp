#include "kernels/cpu/memory_limit.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "kernels/cpu/control_group.h"

namespace floorline::cpu {

int64_t memory_limit_bytes() {
  rlimit addresses{.rlim_cur = RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  const uint64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const uint64_t allowed = ControlGroup().memory_bytes().value_or(INT64_MAX);
  return static_cast<int64_t>(std::min<uint64_t>({installed, addresses.rlim_cur, allowed}));
}

}  // namespace floorline::cpu
