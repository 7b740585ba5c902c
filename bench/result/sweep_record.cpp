#include "bench/result/sweep_record.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/json_value.h"
#include "bench/result/describe.h"
#include "bench/result/result_file.h"

namespace floorline {
namespace {

// A text that is not UTF-8 must match what a file has of it.
void make_storable(std::string& text) { text = Json::parse(to_text(text)); }

std::string describe_option(const SweepPlan& plan, const std::string& name) {
  return plan.options.contains(name) ? fmt::format("\"{}\"", fmt::join(plan.options.at(name), ",")) : "not given";
}

}  // namespace

SweepRecord::SweepRecord(std::string kind, Environment environment, SweepPlan plan)
    : kind_(std::move(kind)), environment_(std::move(environment)), plan_(std::move(plan)) {
  for (Point& point : plan_.points) make_storable(point.model);
  for (auto& [name, words] : plan_.options) std::ranges::for_each(words, make_storable);
}

// The commit is left out, since a fingerprint tells if it changed the work.
std::optional<size_t> SweepRecord::find_point(const Result& other, const Measurement& measurement) const {
  const size_t stated = measurement.point.value_or(SIZE_MAX);
  if (stated >= other.sweep->points.size()) return std::nullopt;
  const auto is_it = [&sought = other.sweep->points[stated]](const Point& point) {
    return point.model == sought.model && point.dtype == sought.dtype && point.batch == sought.batch &&
           point.seq == sought.seq && point.input_checksum == sought.input_checksum;
  };
  if (stated < plan_.points.size() && is_it(plan_.points[stated])) return stated;  // A point may be asked for twice.
  const auto found = std::ranges::find_if(plan_.points, is_it);
  return found != plan_.points.end() ? std::optional<size_t>(found - plan_.points.begin()) : std::nullopt;
}

std::optional<std::string> SweepRecord::objection_to(const Result& other) const {
  if (!other.sweep) return "it is not from a sweep";
  if (other.kind != kind_) return fmt::format("it is from {}, and not from {}", other.kind, kind_);
  if (other.environment.device.emulated != environment_.device.emulated) return "only one is emulated";
  for (const SweepPlan* plan : {&*other.sweep, &plan_}) {
    for (const auto& [name, words] : plan->options) {
      const std::string theirs = describe_option(*other.sweep, name), ours = describe_option(plan_, name);
      if (theirs != ours) return fmt::format("{} is {} in it, and {} in the other", name, theirs, ours);
    }
  }
  for (const Measurement& measurement : other.results)
    if (!find_point(other, measurement))
      return fmt::format("it has {}, and the other has no such point, or gives it other input",
                         describe_point(measurement));
  return std::nullopt;
}

std::string SweepRecord::changes_in(const Result& other) const {
  std::map<std::string, std::optional<Fingerprint>> fingerprints;  // By model.
  for (const auto& [point, ours] : measured_)
    if (!ours.error) fingerprints.try_emplace(ours.model, ours.fingerprint);
  for (const Measurement& theirs : other.results) {
    for (const auto& [model, fingerprint] : fingerprints) {
      std::string changes = describe_changes(fingerprint, theirs.fingerprint, theirs.model == model);
      if (!theirs.error && !changes.empty()) return changes;
    }
  }
  return "";
}

size_t SweepRecord::take_from(const Result& other, const std::function<bool(const Measurement&)>& is_wanted) {
  size_t taken = 0;
  for (const Measurement& measurement : other.results) {
    const size_t point = *find_point(other, measurement);
    if (is_wanted && !is_wanted(measurement)) continue;
    if (measured_.contains(point) && !measured_[point].error) continue;
    add(point, measurement);
    ++taken;
  }
  return taken;
}

void SweepRecord::add(size_t point, Measurement measurement) {
  measurement.point = point;
  measured_[point] = std::move(measurement);
}

std::vector<size_t> SweepRecord::points_left() const {
  std::vector<size_t> left;
  for (size_t point = 0; point < plan_.points.size(); ++point)
    if (!measured_.contains(point) && (!plan_.shard || plan_.shard->has(point))) left.push_back(point);
  return left;
}

Result SweepRecord::result() const {
  Result result{kind_, environment_, plan_};
  result.sweep->finished = points_left().empty();
  for (const auto& [point, measurement] : measured_) {
    result.results.push_back(measurement);
    int64_t& peak_bytes = result.environment.process_peak_bytes;
    peak_bytes = std::max(peak_bytes, measurement.environment.process_peak_bytes);
  }
  return result;
}

MergedShards merge_shards(const std::vector<std::string>& files, const std::function<void(std::string_view)>& note) {
  std::optional<SweepRecord> record;
  int shard_count = 0;
  for (size_t i = 0; i < files.size(); ++i) {
    const Result shard = read_result(files[i]);
    if (!shard.sweep) fail("{}: expected a result of bench or compare.", files[i]);
    if (!record) {
      record.emplace(shard.kind, shard.environment,
                     SweepPlan{.options = shard.sweep->options, .points = shard.sweep->points});
      shard_count = shard.sweep->shard ? shard.sweep->shard->count : 0;
    }
    if (const std::optional<std::string> objection = record->objection_to(shard))
      fail("{} is not of the same sweep as {}: {}.", files[i], files.front(), *objection);
    if (const std::string changes = record->changes_in(shard); !changes.empty())
      fail("{} is of other work than {}: {} changed between them. Run the older shards again.", files[i],
           i == 1 ? files.front() : "the files before it", changes);
    if (const size_t twice = shard.results.size() - record->take_from(shard); twice > 0)
      note(fmt::format("{}: left out {} that an earlier file has too", files[i], format_count(twice, "point")));
  }

  const std::vector<size_t> left = record->points_left();
  std::set<size_t> shards;
  for (const size_t point : left)
    if (shard_count > 0) shards.insert(point % shard_count + 1);
  return {
      *record,
      fmt::format("{} of {} missing{}", left.size(), format_count(std::ssize(record->plan().points), "point"),
                  shards.empty() ? "" : fmt::format(", from shard {} of {}", fmt::join(shards, ", "), shard_count))};
}

void check_points(const Result& sweep) {
  const bool has_none =
      std::ranges::all_of(sweep.results, [](const Measurement& point) { return point.error.has_value(); });
  for (const Measurement& point : sweep.results) {
    if (point.error && (has_none || !point.too_large)) fail("{}: {}", describe_point(point), *point.error);
    if (!point.comparison || point.comparison->agrees != false) continue;
    const std::optional<DifferingLayer>& layer = point.comparison->first_differing_layer;
    fail("{}: the outputs disagree{}, so the times are not of the same work.", describe_point(point),
         layer ? ", first in " + layer->name : "");
  }
}

}  // namespace floorline
