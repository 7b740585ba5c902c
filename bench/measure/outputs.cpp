#include "bench/measure/outputs.h"

#include "base/error.h"
#include "bench/measure/loading.h"
#include "kernels/workbench/repeated_calls.h"
#include "kernels/workbench/shape_text.h"
#include "weights/safetensors.h"

namespace floorline {

TensorMap layer_outputs(const Request& request, const Runner& runner, const Batch& batch) {
  ExecutorOptions keeping = executor_options(request, runner.launch());
  keeping.plan.layers = true;
  keeping.plan.backward = keeping.plan.probabilities = false;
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
  if (request_.output.save_file.empty()) return;
  TensorMap outputs = request_.output.save_layers ? layer_outputs(request_, runner, batch) : runner.outputs();
  outputs.erase("probabilities");
  if (request_.trains() && !tensors_.empty())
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
  if (request_.output.save_file.empty()) return;
  TensorMap tensors;
  for (const auto& [name, joined] : tensors_)
    tensors.emplace(name, TensorView{.shape = joined.shape, .bytes = joined.bytes});
  write_safetensors(request_.output.save_file, tensors);
}

void recheck_plugins(const Runner& runner) {
  std::set<std::string> checked;
  for (const Phase& phase : runner.phases()) {
    const Plan& plan = phase.plan();
    for (size_t i = 0; i < plan.steps.size(); ++i) {
      const Kernel& kernel = plan.steps[i].kernel;
      const Op& op = plan.graph.nodes[i].op;
      if (kernel.origin != Origin::kPlugin || !checked.insert(shape_key(op)).second) continue;
      if (const auto fault = find_fault_after_use(op, kernel, runner.model().device()))
        fail("variant \"{}\" cannot run {} {}: {}. Choose another with --kernels.", kernel.name, name_of(op),
             shape_text(op), *fault);
    }
  }
}

Runs measure_and_check(Runner& runner, const Batch& batch, const Schedule& schedule, Probe probe, SavedOutputs& saved,
                       const Listener& listener) {
  Runs runs = measure(runner, schedule, probe);
  if (const auto& why = runs.measurement.why_no_cupti) listener.note("timing layers with events, since " + *why);
  recheck_plugins(runner);
  runner.fetch();
  saved.add(runner, batch);
  try {
    check_finite(runner);
  } catch (const Error&) {
    saved.write();  // It shows where the fault starts.
    throw;
  }
  return runs;
}

}  // namespace floorline
