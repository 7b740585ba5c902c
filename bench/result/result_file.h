#pragma once

#include <filesystem>

#include "bench/result/result.h"

namespace floorline {

// A result of `profile`, `bench` or `compare`, from this release or an earlier one. Throws if it is anything else.
Result read_result(const std::filesystem::path& file);

// The same, if the file is there and holds a sweep that has not finished.
std::optional<Result> read_unfinished_sweep(const std::filesystem::path& file);

std::string result_json(const Result& result);  // As a file has it.

}  // namespace floorline
