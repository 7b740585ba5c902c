#pragma once

#include <string>
#include <vector>

#include "base/json_value.h"
#include "bench/report/table.h"

namespace floorline {

// For a terminal. Each takes a sweep's document, or one of its results, and ends in a newline.

std::string bench_text(const Json& document, const Screen& screen);

// Of one point: every side, the ladder, and its layers down to `depth`. Of several: a row for each side.
std::string compare_text(const Json& document, std::optional<int> depth, const Screen& screen);
std::string ladder_text(const Json& result, std::optional<int> depth, const Screen& screen);

// Of one point with a backward pass: time and memory by layer, beside PyTorch's if it has a ladder. Else nothing.
std::string training_text(const Json& result, std::optional<int> depth, const Screen& screen);

// What those share.
std::string heading_text(const Json& results);
std::vector<Table::Column> point_columns();
std::vector<std::string> point_cells(const Json& result, const Json& results);
std::string percent_text(std::optional<double> share);
std::string work_remarks(const Json& result);  // Its padding, and any named variant that it did not use.
std::string noise_remark(const Json& side);
std::string join_remarks(const std::vector<std::string>& remarks);

}  // namespace floorline
