#pragma once

#include "bench/compare/sides.h"
#include "bench/measure/loading.h"
#include "bench/result/sweep_record.h"

namespace floorline {

// One of a sweep's models, checked with its input before any is timed.
class SweptModel {
 public:
  SweptModel(const std::string& name, const Request& request);

  const ModelSource& source() const { return source_; }
  const Network& network() const { return network_; }
  const std::vector<std::pair<int, int>>& shapes() const { return shapes_; }  // The sequences and their length.
  const std::optional<Workload>& given() const {
    return given_;
  }  // Texts or a file, whose first batch stands for the rest.
  Batch batch_of(const Point& point) const;

  // Each point's workers read the files anew, so it holds only while they stay as they were. Else this throws.
  const Fingerprint& fingerprint(const std::optional<Versions>& baselines);

 private:
  using WritingTimes = std::map<std::filesystem::path, std::filesystem::file_time_type>;

  const Request& request_;
  ModelSource source_;
  Network network_;
  std::vector<std::pair<int, int>> shapes_;
  std::optional<Workload> given_;
  WritingTimes written_at_;
  std::optional<Fingerprint> fingerprint_;
};

// `bench` and `compare`: models x precisions x batches x lengths, the last changing fastest. With workers, this process
// only deals out the points and never opens the device, so a crash or a lack of memory costs one of them.
class Sweep {
 public:
  enum class Place { kWorkers, kThisProcess };  // Only `bench` can do without workers.

  Sweep(const Request& request, Place place);  // Throws for what would fail at every point.

  SweepRecord& record() { return *record_; }
  std::map<std::string, Fingerprint> fingerprints();  // By the models' names in the record.

  Measurement unmeasured(size_t point) const;  // It has only what names it.

  // Adds it to the record, with its error if it cannot run.
  Measurement measure(size_t point, const OnProgress& on_progress);

  Result result() const;  // Throws the error of a lone point.

 private:
  using Ask = std::function<Json(const Json& message)>;

  struct Planned {
    Point point;
    SweptModel* model;
    size_t precision;  // Its place in the request's.
  };

  void plan_points();
  void with_server(const std::function<void(const Ask& ask)>& use) const;
  void check_named_variants(const Ask& ask);
  void prepare(Job& job, const Planned& planned) const;
  Measurement run_job(const Planned& planned, const OnProgress& on_progress);

  const Request& request_;
  Place place_;
  std::deque<SweptModel> models_;
  std::vector<Planned> points_;
  std::vector<Environment> environments_;  // At each precision.
  std::optional<SweepRecord> record_;

  std::optional<TemporaryFolder> scratch_;
  std::optional<Python> python_;
  std::optional<Versions> python_versions_;
  std::pair<const SweptModel*, Json> python_model_;  // The one whose weights are in the scratch folder.
};

}  // namespace floorline
