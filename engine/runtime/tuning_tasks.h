#pragma once

#include <span>
#include <vector>

#include "engine/passes/choose.h"
#include "kernels/workbench/tuner.h"

namespace floorline {

// What `chooser` will want the times of, for a plan's steps and the composite ops that might stand in for some. Each
// shape comes once, and the first are those that are likely to take most of the plan's time.
std::vector<TuningTask> list_tuning_tasks(std::span<const Op> ops, const Chooser& chooser);

}  // namespace floorline
