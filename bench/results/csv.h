#pragma once

#include <map>
#include <string>

#include "base/json_value.h"

namespace floorline {

// A row for each side at each point.
std::string sweep_csv(const Json& results);

// The layout of the usual compiled-against-eager script: eager's and the first compiled mode's median seconds. By the
// name of its file, one for each model.
std::map<std::string, std::string> grid_csv(const Json& results);
std::string grid_file_name(std::string model);
bool has_grid_baselines(const Json& results);

}  // namespace floorline
