#pragma once

#include <memory>

#include "bench/cli/inputs.h"
#include "bench/cli/loading.h"
#include "bench/cli/saving.h"

namespace floorline {

// For a command that prints no answers, which would say so themselves.
void note_cut_texts(const Texts& texts);

// For run, whose stdout keeps its form however busy the machine is.
void note_if_busy(const CpuWait& wait);

// Returns `setup` with the times that this took.
Setup load_workload(Setup setup, Runner& runner, const Workload& workload);

// Measures the loaded workload, adds its outputs to `saved` and sees that they are sound. They stay fetched.
Result measure_workload(Setup setup, Runner& runner, const Workload& workload, const Schedule& schedule, Probe probe,
                        SavedOutputs& saved);

// For commands whose result is a time. All the texts make one batch, plans fit it exactly, and they compute only
// PyTorch's outputs.
Batching measuring_batches(const Options& options);
std::unique_ptr<Runner> make_measuring_runner(const Options& options, const LoadedModel& loaded, Probe probe);

// As that runner would plan them, or with `answers` as run would, which adds a classifier's softmax.
std::vector<PlanKey> plan_keys(const Batch& batch, const Network& network, const Options& options, bool answers);

Probe least_disturbing_probe(const Options& options, const DeviceInfo& device);

void prepare_trace_folder(const std::filesystem::path& folder);

// Runs --schedule, and returns the files that it wrote into --trace. Those runs become the result's probed ones.
std::vector<std::string> write_traces(const Options& options, Runner& runner, Result& result);

}  // namespace floorline
