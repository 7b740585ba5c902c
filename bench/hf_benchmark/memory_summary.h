#pragma once

#include "base/json_value.h"
#include "bench/hf_benchmark/cells.h"

namespace floorline::hf {

MemorySummary summarize_memory(const std::string& model, const Json& changes);  // As a worker lists them.

}  // namespace floorline::hf
