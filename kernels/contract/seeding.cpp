#include "kernels/contract/seeding.h"

#include <algorithm>
#include <cmath>

namespace floorline {

Fill Fill::gemm_factor(int depth, Kind kind) {
  const double range = kRange / std::sqrt(depth);
  return {.kind = kind, .low = -range, .high = range};
}

Fill Fill::indices_below(int limit, const Operand& operand, Random& random) {
  Fill fill{.values = std::vector<int>(operand.rows, limit - 1)};
  for (int i = 1; i < operand.rows; ++i) fill.values[i] = random.below(limit);
  return fill;
}

Fill Fill::each(const Operand& operand, const std::function<int(int row, int column)>& value_at) {
  Fill fill;
  for (int row = 0; row < operand.rows; ++row)
    for (int column = 0; column < operand.width; ++column) fill.values.push_back(value_at(row, column));
  return fill;
}

Fill Fill::row_numbers(const Operand& operand) {
  return each(operand, [](int row, int) { return row; });
}

std::vector<int> ragged_starts(int tokens, int sequences, int longest, Random& random) {
  std::vector<int> starts{0};
  for (int later = sequences - 1; later >= 0; --later) {
    const int left = tokens - starts.back();
    const int most = std::clamp(left - later, 0, longest);
    const int least = std::min<int64_t>(most, std::max<int64_t>(1, left - int64_t{later} * longest));
    starts.push_back(starts.back() + (starts.size() == 1 ? most : least + random.below(most - least + 1)));
  }
  return starts;
}

int any_beam_beside(int row, int rows, int beams, Random& random) {
  const int prompts = rows / beams;
  return random.below(beams) * prompts + row % prompts;
}

}  // namespace floorline
