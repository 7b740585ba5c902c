#include "base/temporary_folder.h"

#include <cstdlib>

#include "base/open_file.h"

namespace floorline {

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "floorline-XXXXXX";
  if (!mkdtemp(name.data())) fail_with_errno(name, "make a folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace floorline
