#pragma once

#include <vector>

namespace floorline::test {

// The time limits that this thread's requests have given curl since the last call. 0 is none.
std::vector<long> take_time_limits_ms();

}  // namespace floorline::test
