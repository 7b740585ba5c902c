#pragma once

#include <string_view>

#include "kernels/registry/kernel.h"

namespace floorline {

// Makes a row for an op's table out of a plugin::Variant of it. Throws if that is incomplete, or the op takes no
// plugins.
Kernel adapt_plugin_variant(std::string_view op, const void* variant);

}  // namespace floorline
