#pragma once

#include <string>

#include "bench/measure/result.h"
#include "engine/answer/answer.h"

namespace floorline {

// Reports for a terminal. Each ends in a newline.

std::string answer_text(const Reply& reply);      // One line.
std::string settings_text(const Result& result);  // With no newline.
std::string latency_text(const Measurement& measurement);

inline constexpr std::string_view kWaitedForProcessor =
    "its threads had to wait for a processor. Stop other work, or use fewer --threads";

}  // namespace floorline
