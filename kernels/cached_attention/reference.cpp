#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cached_attention/cached_attention.h"

namespace floorline {
namespace {

std::vector<double> reference_turned(const Rotary& turn) { return turn.cos_sin ? reference(turn) : values_of(turn.x); }

}  // namespace

// It leaves the cache as it is, and takes the new token's key and value from k and v.
std::vector<double> reference(const CachedAttention& op) {
  const int size = op.head_size();
  const std::vector<double> q = reference_turned(op.turn_of_q()), k = reference_turned(op.turn_of_k());
  const std::vector<double> v = values_of(op.v);
  std::vector<double> y(q.size());

  const auto attend = [&](int sequence, int head) {
    const int last = op.positions.index(sequence), kv_head = head / op.group();
    const int first = op.window > 0 ? std::max(0, last + 1 - op.window) : 0;
    const auto at = [&](bool is_value, int position, int i) -> double {
      if (op.k && position == last) return (is_value ? v : k)[sequence * op.k.width + kv_head * size + i];
      const int owner = op.owners ? op.owners.row<int32_t>(sequence)[position]
                        : op.k    ? sequence
                                  : sequence % (op.y.rows / op.beams);
      return value_at(op.cache,
                      (is_value ? op.shape.first_value(owner, kv_head) : op.shape.first_key(owner, kv_head)) + position,
                      i);
    };
    const int column = sequence * op.y.width + head * size;
    std::vector<double> weights(last + 1 - first);
    for (int key = first; key <= last; ++key)
      for (int i = 0; i < size; ++i) weights[key - first] += at(false, key, i) * q[column + i] * op.scale;

    const double largest = std::ranges::max(weights);
    for (double& weight : weights) weight = std::exp(weight - largest);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (int key = first; key <= last; ++key)
      for (int i = 0; i < size; ++i) y[column + i] += weights[key - first] / total * at(true, key, i);
  };

  for (int sequence = 0; sequence < op.y.rows; ++sequence)
    for (int head = 0; head < op.y.width / size; ++head) attend(sequence, head);
  return y;
}

std::vector<double> reference_update(const CachedAttention& op) {
  if (!op.k) return {};
  std::vector<double> cache = values_of(op.cache);
  const std::vector<double> k = reference_turned(op.turn_of_k());
  const int size = op.head_size();
  for (int sequence = 0; sequence < op.y.rows; ++sequence) {
    for (int column = 0; column < op.k.width; ++column) {
      const int64_t key = op.shape.first_key(sequence, column / size) + op.positions.index(sequence);
      cache[key * size + column % size] = k[sequence * op.k.width + column];
      cache[(key + op.shape.context) * size + column % size] = value_at(op.v, sequence, column);
    }
  }
  return cache;
}

}  // namespace floorline
