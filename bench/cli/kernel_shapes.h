#pragma once

#include <memory>
#include <vector>

#include "bench/cli/options.h"

namespace floorline {

// One of each op that the options name. With no name, those that have plugins, or else all that the device has.
std::vector<Op> chosen_ops(const Options& options, const Catalog& catalog, DeviceKind device);

// Those ops at each precision and distinct shape: the model's, or those of --shape, or the usual ones.
std::vector<ShapeFindings> chosen_shapes(const Options& options, KernelAction action, const std::vector<Op>& kinds,
                                         const std::shared_ptr<const Device>& device);

}  // namespace floorline
