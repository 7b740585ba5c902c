#pragma once

#include <string>

#include "weights/json_value.h"

namespace floorline {

// Why a stored result's latency is no evidence, such as "had to wait for a processor". Empty if it is sound.
std::string doubt_about(const Json& result);

// The same for its layers' times, which in a comparison come from other runs.
std::string doubt_about_layers(const Json& result);

}  // namespace floorline
