#include "base/open_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace floorline {

OpenFile::OpenFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {
  if (descriptor_ < 0) fail_with_errno(path_, "open");
  fcntl(descriptor_, F_SETFL, flags);  // Blocking from here on. It cannot fail on an open descriptor.
}

OpenFile::~OpenFile() { close(descriptor_); }

std::optional<int64_t> OpenFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno(path_, "read");
  if (!S_ISREG(status.st_mode)) return std::nullopt;
  return status.st_size;
}

void OpenFile::seek(int64_t offset) const {
  if (lseek(descriptor_, offset, SEEK_SET) < 0) fail_with_errno(path_, "seek");
}

size_t OpenFile::read_some(std::span<char> buffer) const {
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size()));
  if (count < 0) fail_with_errno(path_, "read");
  return count;
}

void OpenFile::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) fail_with_errno(path_, "write");
    bytes.remove_prefix(count);
  }
}

void OpenFile::sync() const {
  if (fsync(descriptor_) != 0) fail_with_errno(path_, "write");
}

std::unique_ptr<OpenFile> open_nameless(const std::filesystem::path& folder) {
  try {
    return std::make_unique<OpenFile>(folder, O_TMPFILE | O_RDWR);
  } catch (const Error&) {
    return nullptr;
  }
}

void fail_with_errno(const std::filesystem::path& path, std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  fail("{}: cannot {}: {}.", path.string(), action, reason);
}

}  // namespace floorline
