#pragma once

#include <vector>

namespace floorline {

struct Summary {
  double median = 0;
  double mean = 0;
  double min = 0;
  double q1 = 0;  // Quartiles, interpolated as NumPy's are.
  double q3 = 0;
  double max = 0;
  double noise = 0;  // The median's standard error, as a share of it.
  int count = 0;

  static constexpr double kWideSpread = 0.10;  // Of the middle half, as a share of the median.
  bool is_wide() const { return q3 - q1 > kWideSpread * median; }
};

Summary summarize(std::vector<double> samples);  // At least one.

}  // namespace floorline
