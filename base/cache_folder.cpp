#include "base/cache_folder.h"

#include "base/environment_variables.h"

namespace floorline {

std::filesystem::path cache_folder() {
  for (const auto& [variable, below] :
       {std::pair("FLOORLINE_CACHE", ""), {"XDG_CACHE_HOME", "floorline"}, {"HOME", ".cache/floorline"}})
    if (const std::filesystem::path folder = first_path({variable}); !folder.empty()) return folder / below;
  return std::filesystem::temp_directory_path() / "floorline";
}

}  // namespace floorline
