#pragma once

#include "bench/measure/timing.h"
#include "bench/request/request.h"

namespace floorline {

void prepare_trace_folder(const std::filesystem::path& folder);  // Makes it, and throws if it cannot be written.
void check_trace_size(const Runner& runner, const TraceSchedule& schedule);  // Throws if no reader could open a file.

// Runs the schedule with the probe of `runs`, and writes each cycle in the format of torch.profiler. The recorded runs
// then replace the probed ones, so that a table and the trace agree.
void write_traces(Runner& runner, const Tracing& tracing, const Listener& listener, Runs& runs);

}  // namespace floorline
