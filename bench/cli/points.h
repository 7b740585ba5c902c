#pragma once

#include <deque>
#include <vector>

#include "base/json_value.h"
#include "bench/cli/inputs.h"

namespace floorline {

struct SweptModel {
  ModelSource source;
  Network network;
  std::optional<Workload> given;  // From texts or a file, whose first batch stands for the rest.
};

struct Point {
  const SweptModel* model = nullptr;
  Precision precision = Precision::kFp32;
  int sequences = 0;
  int length = 0;

  Json identity() const;  // What tells it from the sweep's other points, and from a point on other input.
  Workload workload(const Options& options) const;
};

// Models x precisions x batches x lengths, the last changing fastest. Every model and input is checked here, before
// any is timed.
class Points {
 public:
  explicit Points(const Options& options);

  const std::vector<Point>& all() const { return points_; }

 private:
  std::deque<SweptModel> models_;
  std::vector<Point> points_;
};

}  // namespace floorline
