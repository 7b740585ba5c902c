#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/json_value.h"
#include "bench/sweep/shard.h"

namespace floorline {

// A sweep's plan and the results so far, which together make the document of `bench` or `compare`.
class SweepRecord {
 public:
  // `options` are those that all points share, and `points` has the identity of each.
  SweepRecord(std::string kind, Json environment, Json options, Json points, std::optional<Shard> shard);
  static SweepRecord of_all_shards(const Json& document);  // With no results yet.

  // Why the document's results cannot join these, if they cannot.
  std::optional<std::string> objection_to(const Json& document) const;

  // What differs between the fingerprints of its results and of these. Empty if they are of the same work.
  std::string changes_in(const Json& document) const;

  // Takes its results, or those that are wanted, for the points that have none yet or only a failure. Returns how many.
  size_t take_from(const Json& document, const std::function<bool(const Json& result)>& is_wanted = {});

  void add(size_t point, Json result);
  std::vector<size_t> points_left() const;
  size_t size() const { return results_.size(); }
  const Json& options() const { return options_; }
  const Json& points() const { return points_; }

  Json document() const;

 private:
  std::optional<size_t> find_point(const Json& document, const Json& result) const;

  std::string kind_;
  Json environment_;
  Json options_;
  Json points_;
  std::optional<Shard> shard_;
  std::map<size_t, Json> results_;
};

}  // namespace floorline
