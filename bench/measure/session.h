#pragma once

#include "bench/measure/ceilings.h"
#include "bench/measure/loading.h"

namespace floorline {

// A request's model with one batch, planned and loaded. `profile` has one in its own process, and each of floorline's
// sides of a sweep one in a worker.
class Session {
 public:
  Session(Request request, LoadedModel loaded, Workload workload, std::optional<Ceilings> ceilings, Probe probe);

  // The ceilings rise if the runs beat them, unless `settled` ones are given. A request for a profile also gets its
  // saved outputs, its traces and its tables.
  Measurement measure(const Schedule& schedule, Probe probe, const std::optional<Ceilings>& settled = {});

  // One turn of a comparison. The machine is gauged before the first and after the last.
  std::vector<double> time_turn(int warmup, int runs);
  void gauge_machine();

  void trace(const std::string& folder);  // With the probe of the last measurement.

  const Request& request() const { return request_; }
  const Batch& batch() const { return workload_.batch; }
  const SetupTimes& setup_us() const { return setup_us_; }
  Runner& runner() const { return *runner_; }

 private:
  void describe_setup(Measurement& measurement) const;

  Request request_;
  LoadedModel loaded_;
  Workload workload_;
  std::optional<Ceilings> ceilings_;
  std::unique_ptr<Runner> runner_;
  SetupTimes setup_us_;
  Achieved achieved_;
  std::optional<Rates> machine_speed_;
  Runs runs_;
};

// The one that was asked for, or else the least disturbing.
Probe layer_probe(const Request& request, const DeviceInfo& device);

// All that `floorline profile` measures. A result that is to be stored is taken as evidence for diff, and has a
// fingerprint.
Result profile(const Request& request, const std::shared_ptr<const Device>& device, bool is_to_be_stored);

}  // namespace floorline
