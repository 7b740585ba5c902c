#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace floorline {

// The files that floorline, transformers or sentence-transformers would read for a MODEL argument, as far as they are
// on this machine. Nothing is fetched, and a model that is missing or damaged only has fewer.
std::vector<std::filesystem::path> files_of_model(const std::string& model);

// Whether those libraries would read `file` if it were there: as a part of one of `models`, of any other checkpoint
// whose folder it is in, or of the hub's cache.
bool is_checkpoint_file(const std::filesystem::path& file, const std::vector<std::string>& models);

}  // namespace floorline
