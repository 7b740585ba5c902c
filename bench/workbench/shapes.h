#pragma once

#include "bench/workbench/findings.h"
#include "engine/passes/choose.h"

namespace floorline {

// One of each op that the options name. With no name, those that have plugins, or else all that the device has.
std::vector<Op> chosen_ops(const Request& request, const Catalog& catalog, DeviceKind device);

// Those ops at each precision and distinct shape: the model's, or those of --shape, or the usual ones.
std::vector<ShapeFindings> chosen_shapes(const Request& request, const std::vector<Op>& kinds,
                                         const std::shared_ptr<const Device>& device);

// Those that decide the shapes, such as --seq and --dtype. `kinds` has one of each op that is examined.
void refuse_idle_shape_options(const Request& request, const std::vector<Op>& kinds,
                               const std::shared_ptr<const Device>& device);

// The items of --kernels, given the listed shapes.
void refuse_idle_choice(const KernelChoice& choice, std::span<const ShapeFindings> shapes, const Chooser& chooser);

}  // namespace floorline
