#pragma once

#include <filesystem>
#include <memory>

#include "base/open_file.h"

namespace floorline {

// The sole right among this machine's floorline processes to write a file, which need not exist. It is a lock on one
// byte of the file's folder, so it outlasts the file's being replaced, ends with the process, and leaves nothing.
class FileClaim {
 public:
  explicit FileClaim(const std::filesystem::path& file);

  // False if another holds it. Where a folder cannot be locked, everyone does.
  bool is_held() const { return is_held_; }

 private:
  std::unique_ptr<OpenFile> folder_;
  bool is_held_ = true;
};

}  // namespace floorline
