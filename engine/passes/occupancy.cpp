#include "engine/passes/occupancy.h"

#include <algorithm>
#include <bit>

namespace floorline {
namespace {

// With the life's first and last nodes, these spans of each length make up the whole life.
template <typename Visit>
void for_spans_between(size_t first, size_t last, const Visit& visit) {
  if (first / 2 == last / 2) return;
  if (first % 2 == 0) visit(first + 1);
  if (last % 2 == 1) visit(last - 1);
}

}  // namespace

void Occupancy::Blocked::add(size_t begin, size_t end) {
  auto next = begins_.lower_bound(begin);
  for (; next != begins_.end() && next->first < end; next = begins_.erase(next)) begin = std::min(begin, next->second);
  if (next != begins_.end() && next->second <= end) {
    next->second = std::min(begin, next->second);
  } else {
    begins_.emplace_hint(next, end, begin);
  }
}

size_t Occupancy::Blocked::next_free(size_t offset) const {
  const auto next = begins_.upper_bound(offset);
  return next != begins_.end() && next->second <= offset ? next->first : offset;
}

Occupancy::Occupancy(size_t nodes, size_t gap_bytes) : gap_bytes_(gap_bytes), spans_(2 * std::bit_ceil(nodes + 1)) {}

Occupancy::Ends Occupancy::ends_of(const Lifetime& buffer) const {
  return {spans_.size() / 2 + buffer.first_node, spans_.size() / 2 + buffer.last_node};
}

void Occupancy::take(const Lifetime& buffer, size_t offset) {
  const size_t begin = offset + 1 - std::min(offset + 1, gap_bytes_), end = offset + buffer.bytes;
  auto [first, last] = ends_of(buffer);
  for (const size_t node : {first, last}) spans_[node].throughout.add(begin, end);
  for (; first > 0; first /= 2, last /= 2) {
    spans_[first].at_times.add(begin, end);
    if (last != first) spans_[last].at_times.add(begin, end);
    for_spans_between(first, last, [&](size_t span) {
      spans_[span].throughout.add(begin, end);
      spans_[span].at_times.add(begin, end);
    });
  }
}

size_t Occupancy::search(std::span<const Level> levels, size_t start) {
  if (levels.empty()) return start;
  const auto& [own, known] = levels.front();
  size_t offset = start, tried = 0;
  do {
    offset = tried = search(levels.subspan(1), known->next_free(offset));
    for (const Blocked* blocked : own) offset = blocked->next_free(offset);
  } while (offset != tried);
  if (offset > start) known->add(start, offset);
  return offset;
}

size_t Occupancy::lowest_gap(const Lifetime& buffer, size_t start) {
  std::vector<Level> levels;
  for (auto [first, last] = ends_of(buffer); first > 0; first /= 2, last /= 2) {
    Level& level = levels.emplace_back(
        Level{.own = {&spans_[first].throughout, &spans_[last].throughout}, .known = &known_[{first, last}]});
    for_spans_between(first, last, [&](size_t span) { level.own.push_back(&spans_[span].at_times); });
  }
  return search(levels, start);
}

}  // namespace floorline
