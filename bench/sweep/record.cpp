#include "bench/sweep/record.h"

#include <fmt/ranges.h>

#include "bench/report/json.h"
#include "bench/results/result_file.h"
#include "bench/sweep/crossover.h"

namespace floorline {
namespace {

// Every point's baselines in one list, without their samples.
Json list_baselines(const Json& results) {
  Json list = Json::array();
  for (const Json& result : results) {
    for (Json baseline : field(result, "baselines")) {
      baseline["latency_us"].erase("samples");
      baseline.erase("round_medians_us");
      for (const char* key : {"model", "dtype", "batch", "seq"}) baseline[key] = result.at(key);
      list.push_back(std::move(baseline));
    }
  }
  return list;
}

std::string describe_values(const Json& values) {
  if (values.is_null()) return "not given";
  return fmt::format("\"{}\"", fmt::join(values.get<std::vector<std::string>>(), ","));
}

}  // namespace

SweepRecord::SweepRecord(std::string kind, Json environment, Json options, Json points, std::optional<Shard> shard)
    : kind_(std::move(kind)),
      environment_(std::move(environment)),
      options_(std::move(options)),
      points_(std::move(points)),
      shard_(shard) {}

SweepRecord SweepRecord::of_all_shards(const Json& document) {
  const Json& sweep = document.at("sweep");
  return {document.at("kind"), document.at("environment"), sweep.at("options"), sweep.at("points"), std::nullopt};
}

std::optional<size_t> SweepRecord::find_point(const Json& document, const Json& result) const {
  const size_t stated = result.at("point");
  // Unlike Json's own, this comparison ignores the order of the keys. A fingerprint tells if a commit changed the work.
  const auto without_commit = [](nlohmann::json point) { return point.erase("model_commit"), point; };
  const nlohmann::json identity = without_commit(document.at("sweep").at("points").at(stated));
  const auto is_it = [&](const Json& other) { return without_commit(other) == identity; };
  const bool is_in_place = stated < points_.size() && is_it(points_[stated]);  // A point may be asked for twice.
  const size_t point = is_in_place ? stated : std::find_if(points_.begin(), points_.end(), is_it) - points_.begin();
  return point < points_.size() ? std::optional(point) : std::nullopt;
}

std::optional<std::string> SweepRecord::objection_to(const Json& document) const {
  if (document.at("kind") != kind_)
    return fmt::format("it is from {}, and not from {}", text_at(document, "kind"), kind_);
  if (field(document, "environment", "emulated") != field(environment_, "emulated")) return "only one is emulated";
  const Json& theirs = document.at("sweep").at("options");
  for (const Json* options : {&theirs, &options_})
    for (const auto& option : options->items())
      if (const std::string& name = option.key(); field(theirs, name) != field(options_, name))
        return fmt::format("{} is {} in it, and {} in the other", name, describe_values(field(theirs, name)),
                           describe_values(field(options_, name)));
  for (const Json& result : document.at("results"))
    if (!find_point(document, result))
      return fmt::format("it has {}, and the other has no such point, or gives it other input", describe_point(result));
  return std::nullopt;
}

std::string SweepRecord::changes_in(const Json& document) const {
  std::map<std::string, Json> fingerprints;  // By model.
  for (const auto& [point, result] : results_)
    if (!has_failed(result)) fingerprints.try_emplace(result.at("model"), field(result, "fingerprint"));
  for (const Json& result : document.at("results")) {
    if (has_failed(result)) continue;
    for (const auto& [model, fingerprint] : fingerprints)
      if (std::string changes =
              describe_changes(fingerprint, field(result, "fingerprint"), result.at("model") == model);
          !changes.empty())
        return changes;
  }
  return "";
}

size_t SweepRecord::take_from(const Json& document, const std::function<bool(const Json&)>& is_wanted) {
  size_t taken = 0;
  for (const Json& result : document.at("results")) {
    const size_t point = *find_point(document, result);
    if (is_wanted && !is_wanted(result)) continue;
    if (results_.contains(point) && !has_failed(results_[point])) continue;
    add(point, result);
    ++taken;
  }
  return taken;
}

void SweepRecord::add(size_t point, Json result) {
  result["point"] = point;
  results_[point] = std::move(result);
}

std::vector<size_t> SweepRecord::points_left() const {
  std::vector<size_t> left;
  for (size_t point = 0; point < points_.size(); ++point)
    if (!results_.contains(point) && (!shard_ || shard_->has(point))) left.push_back(point);
  return left;
}

Json SweepRecord::document() const {
  Json results = Json::array(), environment = environment_;
  for (const auto& [point, result] : results_) {
    results.push_back(result);
    Json& peak = environment["process_peak_bytes"];
    peak = std::max(peak, field(result, "environment", "process_peak_bytes"));
  }
  Json json{{"schema", kResultSchema},
            {"kind", kind_},
            {"environment", std::move(environment)},
            {"sweep",
             {{"finished", points_left().empty()},
              {"shard", shard_ ? Json{{"number", shard_->number}, {"count", shard_->count}} : Json()},
              {"options", options_},
              {"points", points_}}}};
  if (kind_ == "compare")
    json.update({{"baselines", list_baselines(results)}, {"crossovers", find_crossovers(results)}});
  json["results"] = std::move(results);
  return json;
}

}  // namespace floorline
