#pragma once

#include "bench/result/result.h"

// What is doubtful about a measurement, decided and worded once for tables, diffs and the page.

namespace floorline {

inline constexpr std::string_view kWaitedForProcessor =
    "its threads had to wait for a processor. Stop other work, or use fewer --threads";

// A wording is empty where the matter is too slight for it. All may hold a user's text.
struct Warning {
  // One side's row; the sides of one point together; or how they were measured, which many points may share.
  enum class Subject { kSide, kComparison, kMethod };

  Subject subject = Subject::kSide;
  std::string brief;     // For a table's remarks.
  std::string sentence;  // To stand by itself.
  std::string doubt;     // If it makes the time no evidence. It follows "the first result".
};

std::vector<Warning> warnings_on(const Measurement& point);
std::vector<Warning> warnings_on(const SideResult& side, const Measurement& point);

// The gravest doubt about its latency, or about its layers' times, which in a comparison are of other runs.
std::string doubt_about(const Measurement& point);
std::string doubt_about_layers(const Measurement& point);

// For the lines that have one of them built in. Each is empty if it does not hold.
std::string describe_noise(const Measurement& point);
std::string describe_throttled_runs(const Measurement& point);
std::string describe_padding(const Measurement& point);
std::string describe_busy_ceilings(const Measurement& point);

}  // namespace floorline
