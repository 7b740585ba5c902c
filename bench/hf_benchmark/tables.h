#pragma once

// What transformers' benchmark printed and wrote, to the byte, but for the digits of times.

#include "bench/hf_benchmark/measurer.h"

namespace floorline::hf {

using EnvironmentInfo = std::vector<std::pair<std::string, std::string>>;

// transformers' keys in their order, and then floorline's.
EnvironmentInfo environment_info(const Arguments& arguments, const Measurer& measurer);

// "floorline 0.1.0 (unfused stream) on cpu (...)"
std::string describe_subject(const Arguments& arguments, const Measurer& measurer);

// For --json_file: all that the tables and the CSV files have no room for.
std::string results_json(std::span<const Pass> passes, const EnvironmentInfo& info, const Measurer& measurer);

enum class Quantity { kTime, kMemory };

// On the screen two cells of each row have one more space before them than in the log.
struct Printed {
  std::string screen;
  std::string log = screen;
};

Printed results_table(const Pass& pass, Quantity quantity, const Arguments& arguments);
std::string summary_text(const Pass& pass);
std::string environment_text(const EnvironmentInfo& info);

std::string results_csv(const Pass& pass, Quantity quantity, const Arguments& arguments);
std::string environment_csv(const EnvironmentInfo& info);

}  // namespace floorline::hf
