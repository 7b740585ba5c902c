#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cached_attention/cached_attention.h"

namespace floorline {

// It leaves the cache as it is, and takes the new token's key and value from k and v.
std::vector<double> reference(const CachedAttention& op) {
  const int size = op.head_size();
  std::vector<double> y(int64_t{op.y.rows} * op.y.width);

  const auto attend = [&](int sequence, int head) {
    const int last = op.positions.index(sequence);
    const auto at = [&](const Operand& newest, bool is_value, int position, int i) -> double {
      if (newest && position == last) return value_at(newest, sequence, head * size + i);
      const int owner = op.owners ? op.owners.row<int32_t>(sequence)[position]
                        : op.k    ? sequence
                                  : sequence % (op.y.rows / op.beams);
      return value_at(op.cache,
                      (is_value ? op.shape.first_value(owner, head) : op.shape.first_key(owner, head)) + position, i);
    };
    std::vector<double> weights(last + 1);
    for (int key = 0; key <= last; ++key)
      for (int i = 0; i < size; ++i)
        weights[key] += at(op.k, false, key, i) * value_at(op.q, sequence, head * size + i) * op.scale;

    const double largest = std::ranges::max(weights);
    for (double& weight : weights) weight = std::exp(weight - largest);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int key = 0; key <= last; ++key)
      for (int i = 0; i < size; ++i)
        y[sequence * op.y.width + head * size + i] += weights[key] / total * at(op.v, true, key, i);
  };

  for (int sequence = 0; sequence < op.y.rows; ++sequence)
    for (int head = 0; head < op.shape.heads; ++head) attend(sequence, head);
  return y;
}

std::vector<double> reference_update(const CachedAttention& op) {
  if (!op.k) return {};
  std::vector<double> cache = values_of(op.cache);
  const int size = op.head_size();
  for (int sequence = 0; sequence < op.y.rows; ++sequence) {
    for (int column = 0; column < op.y.width; ++column) {
      const int64_t key = op.shape.first_key(sequence, column / size) + op.positions.index(sequence);
      cache[key * size + column % size] = value_at(op.k, sequence, column);
      cache[(key + op.shape.context) * size + column % size] = value_at(op.v, sequence, column);
    }
  }
  return cache;
}

}  // namespace floorline
