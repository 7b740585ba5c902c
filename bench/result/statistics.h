#pragma once

#include <cstdint>
#include <optional>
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
  int64_t count = 0;

  static constexpr double kWideSpread = 0.10;  // Of the middle half, as a share of the median.
  bool is_wide() const { return q3 - q1 > kWideSpread * median; }
};

Summary summarize(std::vector<double> samples);  // At least one.

// A summary that keeps what it was made from.
struct Latency : Summary {
  std::vector<double> samples;

  static Latency of(const std::vector<double>& samples_us) {
    return {samples_us.empty() ? Summary() : summarize(samples_us), samples_us};
  }
  bool is_timed() const { return median > 0; }
  std::optional<double> median_if_timed() const { return is_timed() ? std::optional(median) : std::nullopt; }
};

inline constexpr double kConfidence = 0.99;
inline constexpr int kLeastRoundsForConfidence = 8;

// Two processes that do the same work differ steadily by up to about this share of their time, as their memory lies
// differently. No number of rounds can see that, so intervals are widened by it.
inline constexpr double kProcessDifference = 0.02;

struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;

  bool holds(double number) const { return low <= number && number <= high; }
};

// A figure over all runs, and the same figure in each round. The sides of one round met the same machine, so
// differences and ratios are taken round by round.
struct Series {
  double value = 0;
  std::vector<double> rounds;
  double unseen = 0;  // The error that is the same in every round.

  static Series of_times(const std::vector<std::vector<double>>& samples_by_round);  // Their medians.
  static Series constant(double value, size_t rounds);

  Series operator-(const Series& other) const;
  Series operator/(const Series& other) const;
  Series operator*(double factor) const;

  // The interval is the sign test's for the rounds' median, which assumes nothing about their distribution. It is
  // stretched, if need be, to hold the value.
  Estimate estimate() const;
};

// Of an interval from so many rounds: kConfidence, or less if they are too few.
double confidence_of(size_t rounds);

}  // namespace floorline
