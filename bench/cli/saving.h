#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/cli/options.h"
#include "engine/runtime/runner.h"

namespace floorline {

// The outputs with each module's, from a pass of their own: keeping them all changes where buffers lie, and so the
// time.
TensorMap layer_outputs(const Options& options, const Runner& runner, const Batch& batch);

TensorMap named_gradients(const Runner& runner);  // Each as "grad." and its parameter's name.

// Gathers what --save asks for, if it does, and joins the batches along their first dimension.
class SavedOutputs {
 public:
  explicit SavedOutputs(const Options& options) : options_(options) {}

  // The runner's fetched outputs, and its gradients.
  void add(const Runner& runner, const Batch& batch);

  void write() const;

 private:
  struct Joined {
    Shape shape;
    std::vector<std::byte> bytes;
  };

  const Options& options_;
  std::map<std::string, Joined> tensors_;
};

}  // namespace floorline
