#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.h"

namespace floorline {

// A clone made without Git LFS holds a few lines of text in place of each large file.
inline void refuse_lfs_pointer(const std::filesystem::path& path, std::string_view contents) {
  if (contents.starts_with("version https://") && contents.substr(0, 256).find("\noid sha256:") != contents.npos)
    fail("{} is a Git LFS pointer, not the file itself. Run \"git lfs pull\" in its folder.", path.string());
}

}  // namespace floorline
