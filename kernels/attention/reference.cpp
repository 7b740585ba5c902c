#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/attention/attention.h"

namespace floorline {

std::vector<double> reference_weights(const Attention& op, const std::vector<double>& q, const std::vector<double>& k,
                                      int sequence, int head, int query) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  const int size = op.head_size(), begin = op.first_key(sequence), end = op.first_key(sequence + 1);
  const double* const of_query = &q[int64_t{query} * op.q.width + head * size];
  const auto of_key = [&](int64_t key) { return &k[key * op.k.width + head / op.group() * size]; };
  std::vector<double> weights(end - begin, kHidden);
  for (int key = begin; key < (op.causal ? query + 1 : end); ++key)
    if (op.visible.index(key) && (op.window == 0 || query - key < op.window))
      weights[key - begin] = op.scale * std::inner_product(of_query, of_query + size, of_key(key), 0.0);

  const double largest = std::ranges::max(weights);
  if (largest == kHidden) return std::vector<double>(weights.size());
  for (double& weight : weights) weight = std::exp(weight - largest);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

std::vector<double> reference(const Attention& op) {
  const std::vector<double> q = values_of(op.q), k = values_of(op.k), v = values_of(op.v);
  std::vector<double> y(q.size());
  for (int sequence = 0; sequence < op.sequences(); ++sequence) {
    for (int head = 0; head < op.heads; ++head) {
      const auto at = [&](int64_t token) { return token * op.y.width + head * op.head_size(); };
      const auto value_at = [&](int64_t key) { return key * op.v.width + head / op.group() * op.head_size(); };
      for (int query = op.starts.index(sequence); query < op.starts.index(sequence + 1); ++query) {
        const std::vector<double> weights = reference_weights(op, q, k, sequence, head, query);
        for (int key = 0; key < std::ssize(weights); ++key) {
          const double weight = weights[key] * op.noise_of(query, head).factor(key);
          for (int i = 0; i < op.head_size(); ++i)
            y[at(query) + i] += weight * v[value_at(op.first_key(sequence) + key) + i];
        }
      }
    }
  }
  return y;
}

}  // namespace floorline
