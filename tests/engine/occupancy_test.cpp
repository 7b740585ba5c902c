#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "engine/passes/occupancy.h"

namespace floorline::test {
namespace {

RC_GTEST_PROP(Occupancy, FindsTheGapThatTryingEveryOffsetDoes, ()) {
  const auto up_to = [](size_t most) { return *rc::gen::resize(100, rc::gen::inRange<size_t>(0, most + 1)); };
  const size_t nodes = up_to(20), gap_bytes = 1 + up_to(4), start = up_to(3);
  Occupancy occupancy(nodes, gap_bytes);
  std::vector<std::pair<Lifetime, size_t>> taken;
  for (int i = 0; i < 40; ++i) {
    const size_t first = up_to(nodes);
    const Lifetime buffer{
        .bytes = gap_bytes + up_to(3), .first_node = first, .last_node = first + up_to(nodes - first)};
    size_t lowest = start;
    const auto is_in_the_way = [&](const auto& entry) {
      const auto& [other, offset] = entry;
      return other.first_node <= buffer.last_node && buffer.first_node <= other.last_node &&
             offset < lowest + gap_bytes && lowest < offset + other.bytes;
    };
    while (std::ranges::any_of(taken, is_in_the_way)) ++lowest;
    RC_ASSERT(occupancy.lowest_gap(buffer, start) == lowest);
    occupancy.take(buffer, taken.emplace_back(buffer, lowest + up_to(6)).second);
  }
}

}  // namespace
}  // namespace floorline::test
