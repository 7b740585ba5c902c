#pragma once

#include <string_view>

namespace floorline {

// What profile, bench and compare time when they generate.
inline constexpr std::string_view kPlainDecoding =
    "plain decoding of a fixed length: the generation config is not applied";

}  // namespace floorline
