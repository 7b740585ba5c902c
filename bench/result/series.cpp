#include <algorithm>
#include <cmath>
#include <functional>

#include "bench/result/statistics.h"

namespace floorline {
namespace {

// How many rounds may be left out at each end. The median lies beyond them as rarely as so few coins come up heads.
size_t rounds_to_trim(size_t rounds) {
  double term = std::exp2(-static_cast<double>(rounds)), tail = term;
  for (size_t trimmed = 0;; ++trimmed) {
    term *= static_cast<double>(rounds - trimmed) / static_cast<double>(trimmed + 1);
    tail += term;
    if (2 * tail > 1 - kConfidence) return trimmed;
  }
}

template <typename Operation>
Series combine(const Series& a, const Series& b, Operation operation) {
  Series result{.value = operation(a.value, b.value), .rounds = a.rounds};
  std::ranges::transform(a.rounds, b.rounds, result.rounds.begin(), operation);
  return result;
}

}  // namespace

Series Series::of_times(const std::vector<std::vector<double>>& samples_by_round) {
  Series series;
  std::vector<double> all;
  for (const std::vector<double>& samples : samples_by_round) {
    series.rounds.push_back(summarize(samples).median);
    all.insert(all.end(), samples.begin(), samples.end());
  }
  series.value = summarize(std::move(all)).median;
  series.unseen = series.value * kProcessDifference / std::sqrt(2);
  return series;
}

Series Series::constant(double value, size_t rounds) { return {value, std::vector<double>(rounds, value)}; }

Series Series::operator-(const Series& other) const {
  Series result = combine(*this, other, std::minus());
  result.unseen = rounds == other.rounds ? 0 : std::hypot(unseen, other.unseen);
  return result;
}

Series Series::operator/(const Series& other) const {
  Series result = combine(*this, other, std::divides());
  result.unseen = std::hypot(unseen, result.value * other.unseen) / other.value;
  return result;
}

Series Series::operator*(double factor) const {
  Series result = combine(*this, constant(factor, rounds.size()), std::multiplies());
  result.unseen = unseen * factor;
  return result;
}

Estimate Series::estimate() const {
  std::vector<double> sorted = rounds;
  std::ranges::sort(sorted);
  const size_t trimmed = rounds_to_trim(sorted.size());
  return {.value = value,
          .low = std::min(value, sorted[trimmed]) - unseen,
          .high = std::max(value, sorted[sorted.size() - 1 - trimmed]) + unseen};
}

double confidence_of(size_t rounds) { return std::min(kConfidence, 1 - std::exp2(1 - static_cast<double>(rounds))); }

}  // namespace floorline
