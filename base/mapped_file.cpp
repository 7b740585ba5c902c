#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdint>

#include "base/error.h"
#include "base/open_file.h"

namespace floorline {

MappedFile::MappedFile(const std::filesystem::path& path) {
  const OpenFile file(path, O_RDONLY);
  const std::optional<int64_t> size = file.size();
  if (!size) fail("{}: expected a regular file, found a folder, pipe or device.", path.string());
  if (*size == 0) return;
  void* start = mmap(nullptr, *size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
  if (start == MAP_FAILED) fail_with_errno(path, "map");
  bytes_ = {static_cast<std::byte*>(start), static_cast<size_t>(*size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace floorline
