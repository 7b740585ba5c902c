#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/choose/choose.h"
#include "kernels/choose/draw.h"

namespace floorline {

std::vector<double> reference_probabilities(std::vector<double> logits, const Sampling& sampling) {
  for (double& logit : logits) logit = std::isnan(logit) ? -std::numeric_limits<double>::infinity() : logit;
  std::vector<int> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  std::ranges::stable_sort(ids, [&](int a, int b) { return logits[a] > logits[b]; });

  const double largest = logits[ids.front()];
  const auto weight = [&](int id) {
    return logits[id] == largest ? 1 : std::exp((logits[id] - largest) / sampling.temperature);
  };
  const auto total = [&] { return std::transform_reduce(ids.begin(), ids.end(), 0.0, std::plus(), weight); };

  if (sampling.is_greedy()) ids.resize(1);
  if (sampling.top_k > 0 && sampling.top_k < std::ssize(ids))
    std::erase_if(ids, [&, least = logits[ids[sampling.top_k - 1]]](int id) { return logits[id] < least; });
  if (sampling.top_p < 1) {
    double missing = sampling.top_p * total() - weight(ids.front());
    size_t kept = 1;
    while (kept < ids.size() && missing > 0) missing -= weight(ids[kept++]);
    ids.resize(kept);
  }

  std::vector<double> probabilities(logits.size());
  const double kept_total = total();
  for (const int id : ids) probabilities[id] = weight(id) / kept_total;
  return probabilities;
}

// It leaves the positions as they are.
std::vector<double> reference(const Choose& op) {
  const std::vector<double> logits = values_of(op.logits);
  const int64_t width = op.logits.width;
  std::vector<double> y(op.y.rows);
  for (int row = 0; row < op.y.rows; ++row) {
    const std::vector<double> probabilities =
        reference_probabilities({logits.begin() + row * width, logits.begin() + (row + 1) * width}, op.sampling);
    double missing = draw(op.seeds.index(row), op.positions.index(row));
    for (int id = 0; id < width && missing > 0; missing -= probabilities[id++])
      if (probabilities[id] > 0) y[row] = id;
  }
  return y;
}

std::vector<double> reference_update(const Choose& op) {
  std::vector<double> positions = values_of(op.positions);
  for (double& position : positions) position += position < op.last_position;
  return positions;
}

}  // namespace floorline
