#pragma once

// Each throws if an option has no effect on any of the work of `kernels`, and says why.

#include <memory>
#include <span>

#include "bench/cli/options.h"

namespace floorline {

// Those that decide the shapes, such as --seq and --dtype. `kinds` has one of each op that is examined.
void refuse_idle_shape_options(const Options& options, KernelAction action, const std::vector<Op>& kinds,
                               const std::shared_ptr<const Device>& device);

// The items of --kernels, given the listed shapes.
void refuse_idle_choice(const KernelChoice& choice, std::span<const ShapeFindings> shapes, const Chooser& chooser);

}  // namespace floorline
