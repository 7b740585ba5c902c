#pragma once

#include "bench/result/result.h"

// Members have the names of their JSON keys, which docs/results.md explains.

namespace floorline {

inline constexpr const char* kCannotTell = "cannot tell";

struct TimeChange {
  double before_us = 0, after_us = 0, change_us = 0, noise_us = 0;
  std::string verdict;
};

struct LayerChange : TimeChange {
  std::string name;
};

// Of all the steps in which an op went from one variant to another.
struct VariantSwap : TimeChange {
  std::string op, from, to;
  int steps = 0;
};

struct PointChange : TimeChange {
  Measurement point;      // The later one, if there is one.
  bool is_timed = false;  // Both times. If not, it has no figures.
  bool is_slower = false;
  std::optional<std::string> doubt, error;
  std::vector<std::string> differences;
  std::vector<VariantSwap> swaps;
  std::optional<std::vector<LayerChange>> layers;  // Largest change first.
};

struct Diff {
  bool is_slower = false, cannot_tell = false;
  double threshold = 0;
  Environment environment;
  std::vector<PointChange> results;
};

// A time is slower if it has grown by more than both its noise and `threshold`, a share of what it was. The whole is
// slower if a point is, if one no longer runs, or if one layer alone has added `threshold` of its point's time. Nothing
// is slower on noisy evidence: there the verdict is kCannotTell. Throws if nothing can be compared.
Diff diff_results(const Result& before, const Result& after, double threshold);

std::string diff_text(const Diff& diff);
std::string diff_json(const Diff& diff);

}  // namespace floorline
