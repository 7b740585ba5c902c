#pragma once

#include <filesystem>

namespace floorline::hub {

// Where one process gathers a blob's bytes: ETAG.floorline-RANDOM.incomplete. No two write to one file, so nothing
// depends on the file system's locks. It is left behind by a failure, for a later run to resume.
class PartialFile {
 public:
  // Starts with the bytes of the longest one that is there.
  explicit PartialFile(std::filesystem::path blob);

  const std::filesystem::path& path() const { return path_; }

  // Makes it the blob, unless another process was first, and removes all the others.
  void publish() const;

 private:
  std::filesystem::path blob_;
  std::filesystem::path path_;
};

}  // namespace floorline::hub
