#pragma once

#include "kernels/conv/conv.h"

namespace floorline::cpu {

extern const Variant<Conv> kConvDirectBf16, kConvWinograd, kConvDirect;

// Each 2x2 patch of the result is pooled while it is in registers, so y is half as high and wide. The function is
// applied afterwards, and so must never decrease. The rest is as for kConvWinograd.
void launch_conv_winograd_pooled(const Conv& op, const LaunchContext& context);

}  // namespace floorline::cpu
