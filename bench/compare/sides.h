#pragma once

#include <deque>

#include "base/temporary_folder.h"
#include "bench/compare/python.h"
#include "bench/compare/server.h"

namespace floorline {

using OnProgress = std::function<void(double share, std::string_view doing)>;

// One point of a sweep, ready for its workers.
struct Job {
  Request request;  // With this point's model and precision alone, and the device that was found.
  Batch batch;
  Environment environment;
  OnProgress on_progress;
  Python* python = nullptr;  // Null if no baseline needs one.
  Json python_model;         // As describe_for_python() gives it.
  TemporaryFolder scratch;

  std::filesystem::path inputs() const { return scratch.path() / "inputs.safetensors"; }  // It holds the batch.
  bool on_gpu() const { return environment.device.kind == DeviceKind::kCuda; }
  bool is_emulated() const { return environment.device.emulated; }  // Then baselines run on the CPU, and are not timed.
  double timeout_seconds() const { return request.timeout_seconds.value_or(kComparisonTimeoutSeconds); }
};

// floorline, a rung of its ladder, or a baseline, with what has been found of it so far.
struct Side : SideResult {
  std::unique_ptr<Worker> worker;
  ErrorKind error_kind = ErrorKind::kFailure;
  Readiness ready;
  std::vector<std::vector<double>> samples_by_round;
  std::vector<double> cpu_wait_shares;  // Of each turn.
  Json profile;                         // Its answer, once it has been asked.

  Series times() const { return Series::of_times(samples_by_round); }

  // A failure in `action` puts this side out, and no other.
  void attempt(const std::function<void()>& action);
};

// The sides at one point. Each is loaded, and its outputs checked against floorline's, as it joins.
class Sides {
 public:
  explicit Sides(const Job& job);  // Throws if floorline cannot run.

  const Job& job() const { return job_; }
  Side& floorline() { return sides_.front(); }
  std::vector<Side*> all();

  Side& add_baseline(const std::string& mode);

  // floorline, run in another way. If a side runs the same kernels in the same way, it is that side. On a `batch` of
  // its own, its outputs are not checked.
  Side& add_rung(const std::string& name, const Execution& execution, const std::optional<Batch>& batch = {});

  Json ask(const Side& side, const Json& message) const { return side.worker->ask(message, job_.timeout_seconds()); }
  const Json& profile(Side& side) const;  // Taken once, and floorline's own first.

  // None, unless a module's output in floorline is not PyTorch eager's. This ends every side's process.
  std::optional<DifferingLayer> first_differing_layer();

 private:
  void load_floorline(Side& side, const Execution& execution, const std::filesystem::path& inputs) const;
  void load_baseline(Side& side) const;
  void check_outputs(Side& side, bool is_fed_our_tokens) const;

  const Job& job_;
  std::filesystem::path our_outputs_;
  Json output_names_;
  std::deque<Side> sides_;
};

// floorline's measurement, with the baselines beside it, and the ladder if "eager" is among them. Throws only if
// floorline itself cannot run.
Measurement compare_point(const Job& job);

}  // namespace floorline
