#pragma once

#include <string>

#include "base/json_value.h"

namespace floorline {

inline constexpr const char* kCannotTell = "cannot tell";

// The document of `diff`, from two that read_results gave. A time is slower if it has grown by more than both its
// noise and `threshold`, a share of what it was. The whole is slower if a point is, if one no longer runs, or if one
// layer alone has added `threshold` of its point's time. Nothing is slower on noisy evidence: there the verdict is
// kCannotTell. Throws if nothing can be compared.
Json diff_results(const Json& before, const Json& after, double threshold);

std::string diff_text(const Json& diff);

}  // namespace floorline
