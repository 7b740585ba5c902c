#pragma once

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "base/open_file.h"

namespace floorline {

// A regular file as it was when it was opened. It is read and never mapped, so nothing of it stays in the process's
// memory, and a file that is cut short raises no SIGBUS. Any number of threads may read at once.
class FrozenFile {
 public:
  explicit FrozenFile(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  int64_t size() const { return opened_.st_size; }

  // Throws if the file has been written to since it was opened. Deleting it, or renaming another over it, does no harm.
  void read(int64_t offset, std::span<std::byte> bytes) const;

  // Makes reading independent of the file, by a copy that has no name: on a disk if one has room, else in memory.
  void take_snapshot();

 private:
  bool has_changed() const;
  void check_unchanged(bool was_read_whole) const;

  std::filesystem::path path_;
  std::unique_ptr<OpenFile> file_;  // The file or its snapshot. Null if that is in memory.
  struct stat opened_{};
  bool is_snapshot_ = false;
  std::vector<std::byte> in_memory_;
};

}  // namespace floorline
