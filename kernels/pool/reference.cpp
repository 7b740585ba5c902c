#include <cmath>

#include "kernels/pool/pool.h"

namespace floorline {
namespace {

double pooled_column(const Pool& op, const std::vector<int>& tokens, int column, Pooling mode) {
  double largest = -HUGE_VAL, sum = 0, weighted_sum = 0, weights = 0;
  for (const int token : tokens) {
    const double value = value_at(op.x, token, column);
    if (value > largest || std::isnan(value)) largest = value;
    sum += value;
    weighted_sum += value * op.ranks.index(token);
    weights += op.ranks.index(token);
  }
  switch (mode) {
    case Pooling::kFirst: return value_at(op.x, tokens.front(), column);
    case Pooling::kMax: return largest;
    case Pooling::kMean: return sum / tokens.size();
    case Pooling::kMeanSqrtLength: return sum / std::sqrt(tokens.size());
    case Pooling::kWeightedMean: return weighted_sum / weights;
    case Pooling::kLast: break;
  }
  return value_at(op.x, tokens.back(), column);
}

}  // namespace

std::vector<double> reference(const Pool& op) {
  std::vector<double> y;
  for (int sequence = 0; sequence < op.y.rows; ++sequence) {
    std::vector<int> tokens;
    for (int token = op.starts.index(sequence); token < op.starts.index(sequence + 1); ++token)
      if (op.ranks.index(token) > 0) tokens.push_back(token);
    for (int column = 0; column < op.y.width; ++column)
      y.push_back(pooled_column(op, tokens, column % op.x.width, op.modes[column / op.x.width]));
  }
  return y;
}

}  // namespace floorline
