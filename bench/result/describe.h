#pragma once

#include "base/format.h"
#include "base/printable.h"
#include "bench/result/result.h"

namespace floorline {

std::string format_device(const DeviceInfo& device);
std::string format_ceilings(const Ceilings& ceilings);

std::string describe_shape(const Measurement& point);     // "8 x 128", "1 x 8 + 64 new" or "64 images"
std::string describe_point(const Measurement& point);     // With the model and the precision.
std::string describe_training(const Measurement& point);  // ", forward and backward", or nothing.
std::string describe_device(const DeviceInfo& device);    // "cuda (NVIDIA H100)", wherever it is plugged in.

// "the config and a plugin", or nothing. A result with no fingerprint is from an earlier build.
std::string describe_changes(const std::optional<Fingerprint>& one, const std::optional<Fingerprint>& other,
                             bool of_same_model = true);

}  // namespace floorline
