#include "bench/cli/saving.h"

#include <algorithm>

#include "base/error.h"
#include "engine/runtime/executor.h"
#include "weights/safetensors.h"

namespace floorline {

TensorMap layer_outputs(const Options& options, const Runner& runner, const Batch& batch) {
  ExecutorOptions keeping = options.executor_options(runner.launch());
  keeping.plan.layers = true;
  keeping.plan.backward = false;
  keeping.round_capacity = runner.layout().is_rounded();  // Dropout goes by where a token lies.
  Executor keeper(runner.shared_model(), keeping);
  keeper.run(batch);
  return keeper.outputs();
}

TensorMap named_gradients(const Runner& runner) {
  TensorMap named;
  for (auto& [name, tensor] : runner.gradients()) named.emplace("grad." + name, std::move(tensor));
  return named;
}

void SavedOutputs::add(const Runner& runner, const Batch& batch) {
  if (options_.save_file.empty()) return;
  TensorMap outputs = options_.save_layers ? layer_outputs(options_, runner, batch) : runner.outputs();
  outputs.erase("probabilities");
  if (options_.backward && !tensors_.empty())
    fail("--save holds the gradients of one batch, and this input makes several. Give a --batch that takes it all.");
  outputs.merge(named_gradients(runner));
  for (const auto& [name, tensor] : outputs) {
    const auto [entry, is_new] = tensors_.try_emplace(name, Joined{.shape = tensor.shape()});
    Joined& joined = entry->second;
    if (!is_new) joined.shape.front() += tensor.shape().front();
    joined.bytes.insert(joined.bytes.end(), tensor.bytes().begin(), tensor.bytes().end());
  }
}

void SavedOutputs::write() const {
  if (options_.save_file.empty()) return;
  TensorMap tensors;
  for (const auto& [name, joined] : tensors_)
    tensors.emplace(name, TensorView{.shape = joined.shape, .bytes = joined.bytes});
  write_safetensors(options_.save_file, tensors);
}

}  // namespace floorline
