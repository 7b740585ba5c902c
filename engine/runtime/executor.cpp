#include "engine/runtime/executor.h"

#include "base/error.h"

namespace floorline {

PlanKey arrange_forward_pass(const Batch& batch, const Network& network, const ExecutorOptions& options,
                             BatchLayout& layout) {
  if (options.plan.backward) check_can_train(batch, network);
  if (options.plan.dropout_seed && !network.why_no_dropout.empty())
    fail("{}. Set it to 0, or leave out --dropout.", network.why_no_dropout);
  const bool has_loss = has_labels(batch);
  layout.arrange(batch, network, options.padding.value_or(has_loss ? Padding::kCompute : Padding::kSkip),
                 options.round_capacity);
  return {.capacity = layout.capacity(), .has_loss = has_loss, .options = options.plan};
}

void Executor::run(const Batch& batch, const Watch& watch) {
  queue_batch(batch);
  queue_pass(phases_.front(), watch);
  fetch();
}

void Executor::load(const Batch& batch) {
  queue_batch(batch);
  if (launch() == Launch::kGraph) capture(phases_.front());
  stream().synchronize();
}

void Executor::queue_batch(const Batch& batch) {
  check_batch(batch, model().network());
  BoundPlan& bound = bind(arrange_forward_pass(batch, model().network(), options_, layout_));
  phases_.push_back({.bound = &bound, .attended_pairs = layout_.attended_pairs()});
  queue_inputs(batch, bound);
}

}  // namespace floorline
