#pragma once

#include <string>
#include <string_view>

#include "kernels/contract/shape.h"
#include "kernels/precision.h"
#include "kernels/registry/op.h"

namespace floorline {

const ShapeForm& shape_form(const Op& op);

// An op of the same kind as `kind`, with sizes and types but no memory. Throws on text that is not of its form.
Op parse_shape(const Op& kind, std::string_view text, Precision precision, DeviceKind device);

std::string shape_text(const Op& op);

// All that a kernel's speed depends on. Tuning caches hold it, so it must not change.
std::string shape_key(const Op& op);

}  // namespace floorline
