#pragma once

#include "bench/input/workloads.h"
#include "bench/request/request.h"

// From a request to a device, a model and a runner.

namespace floorline {

// Opens the device, and says what "auto" chose and whether it is the emulator.
std::shared_ptr<const Device> announce_device(const Request& request);

inline constexpr const char* kHowToSkipTuning = " (--tune off skips this)";

KernelChoice kernel_choice(const Request& request, const DeviceInfo& device);  // It loads the plugins.
TuningOptions tuning_options(Tuning mode, const Request& request);  // With the user's cache, and a line for each shape.

struct LoadedModel {
  ModelSource source;
  std::shared_ptr<const Model> model;
  std::vector<std::string> seeded_weights, notices;
  double load_us = 0;
};

LoadedModel load_model(const Request& request, std::shared_ptr<const Device> device);  // Its first.

// Also says what its checkpoint lacks or has to spare, and checks that the options have an effect on it.
LoadedModel announce_model(const Request& request, std::shared_ptr<const Device> device);

// By default as measurements take them: all the texts make one batch.
Batching batching_for(const Request& request);

void note_cut_texts(const Texts& texts, const Listener& listener);  // Where no answer is printed to say so.

ExecutorOptions executor_options(const Request& request, Launch usual = Launch::kGraph);

// Its plans fit the batch exactly, and compute only PyTorch's outputs.
std::unique_ptr<Runner> make_measuring_runner(const Request& request, std::shared_ptr<const Model> model, Probe probe);

// The ops that such a runner would plan, or with `answers` those of run, which adds a classifier's softmax.
std::vector<Op> planned_ops(const Request& request, const Model& model, const Batch& batch, bool answers);

}  // namespace floorline
