#pragma once

#include <memory>
#include <optional>

#include "engine/runtime/runner.h"

namespace floorline {

struct ExecutorOptions {
  Launch launch = Launch::kGraph;
  std::optional<Padding> padding;  // By default it is skipped, unless there is a loss.
  bool round_capacity = true;      // So that batches of similar size share a plan. Measurements switch it off.
  PlanOptions plan;
};

// Lays out a batch that has passed check_batch, and names the plan for it.
PlanKey arrange_forward_pass(const Batch& batch, const Network& network, const ExecutorOptions& options,
                             BatchLayout& layout);

// Runs a model's forward pass, or a training step without its optimiser. Once it has seen a batch's capacity, running
// another like it allocates nothing.
class Executor final : public Runner {
 public:
  explicit Executor(std::shared_ptr<const Model> model, const ExecutorOptions& options = {})
      : Runner(std::move(model), options.launch), options_(options) {}

  // Copies the batch in, runs it, copies the outputs back and waits, once. A batch with labels adds the loss.
  void run(const Batch& batch, const Watch& watch = {});

  void load(const Batch& batch) override;

 private:
  void queue_batch(const Batch& batch);

  ExecutorOptions options_;
};

}  // namespace floorline
