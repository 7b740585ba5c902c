#pragma once

#include "bench/measure/timing.h"
#include "engine/runtime/executor.h"
#include "engine/runtime/generator.h"
#include "tests/engine/tiny_models.h"

namespace floorline::test {

inline std::unique_ptr<Runner> loaded_classifier(const std::shared_ptr<const Device>& device, Launch launch) {
  const TinyModel model = tiny_model("tiny-bert", Head::kSequenceClassification);
  auto executor = std::make_unique<Executor>(model.load(device), ExecutorOptions{.launch = launch});
  executor->load(model.inputs());
  return executor;
}

inline std::unique_ptr<Runner> loaded_generator(const std::shared_ptr<const Device>& device, Launch launch) {
  auto generator = std::make_unique<Generator>(tiny_model("tiny-gpt2", Head::kCausalLm).load(device),
                                               GeneratorOptions{.max_new_tokens = 3, .launch = launch});
  generator->load({{"input_ids", integers({1, 2}, {5, 9})}});
  return generator;
}

// Unlike measure(), this takes times in the emulator too, so that the code which does is executed.
inline Runs timed(Runner& runner, Probe probe) { return take_times(runner, {.warmup = 1, .runs = 3}, probe); }

}  // namespace floorline::test
