#pragma once

#include "bench/measure/timing.h"
#include "bench/request/request.h"

namespace floorline {

// The outputs with each module's, from a pass of their own: keeping them all changes where buffers lie, and so the
// time.
TensorMap layer_outputs(const Request& request, const Runner& runner, const Batch& batch);

TensorMap named_gradients(const Runner& runner);  // Each as "grad." and its parameter's name.

// Gathers what --save asks for, if it does, and joins the batches along their first dimension.
class SavedOutputs {
 public:
  explicit SavedOutputs(const Request& request) : request_(request) {}

  // The runner's fetched outputs, and its gradients.
  void add(const Runner& runner, const Batch& batch);

  void write() const;

 private:
  struct Joined {
    Shape shape;
    std::vector<std::byte> bytes;
  };

  const Request& request_;
  std::map<std::string, Joined> tensors_;
};

// Checks the plugins in a runner's plans again, now that they have run. Throws if one has gone wrong.
void recheck_plugins(const Runner& runner);

// Measures the loaded batch, adds its outputs to `saved` and sees that they are sound. They stay fetched.
Runs measure_and_check(Runner& runner, const Batch& batch, const Schedule& schedule, Probe probe, SavedOutputs& saved,
                       const Listener& listener);

}  // namespace floorline
