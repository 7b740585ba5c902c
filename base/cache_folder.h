#pragma once

#include <filesystem>

namespace floorline {

std::filesystem::path cache_folder();  // FLOORLINE_CACHE, by default floorline/ in the user's cache folder.

}  // namespace floorline
