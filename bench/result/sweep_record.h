#pragma once

#include <functional>

#include "bench/result/result.h"

namespace floorline {

// A sweep's plan and its measurements so far, which may come from several runs or shards.
class SweepRecord {
 public:
  SweepRecord(std::string kind, Environment environment, SweepPlan plan);

  // Why the other's measurements cannot join these, if they cannot.
  std::optional<std::string> objection_to(const Result& other) const;

  // What differs between the fingerprints of its measurements and of these. Empty if they are of the same work.
  std::string changes_in(const Result& other) const;

  // Takes its measurements, or those that are wanted, for the points that have none yet or only a failure. Returns how
  // many.
  size_t take_from(const Result& other, const std::function<bool(const Measurement&)>& is_wanted = {});

  void add(size_t point, Measurement measurement);
  std::vector<size_t> points_left() const;
  size_t size() const { return measured_.size(); }
  const SweepPlan& plan() const { return plan_; }
  Result result() const;

 private:
  std::optional<size_t> find_point(const Result& other, const Measurement& measurement) const;

  std::string kind_;
  Environment environment_;
  SweepPlan plan_;
  std::map<size_t, Measurement> measured_;
};

struct MergedShards {
  SweepRecord record;
  std::string what_is_missing;  // "2 of 4 points missing, from shard 2 of 2"
};

// Throws unless the files are of the same sweep and the same work.
MergedShards merge_shards(const std::vector<std::string>& files, const std::function<void(std::string_view)>& note);

// Throws if outputs disagreed, or if a point failed for anything but its size.
void check_points(const Result& sweep);

}  // namespace floorline
