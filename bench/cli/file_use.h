#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bench/cli/destinations.h"
#include "bench/cli/options.h"

namespace floorline {

// The files that a command line names or implies.
FileUse file_use(const Options& options, std::string_view command);

// What --grid-csv writes for these models.
std::vector<NamedFile> grid_files(const std::vector<std::string>& models);

std::filesystem::path page_file(const Options& options);  // Of `report`.

}  // namespace floorline
