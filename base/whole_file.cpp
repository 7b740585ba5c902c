#include "base/whole_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/open_file.h"
#include "base/printable.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

constexpr size_t kReadBytes = 1 << 16;

// Such as /dev/null or a pipe, which a rename would replace.
bool is_stream(const fs::path& path) {
  std::error_code absent;
  return fs::is_other(path, absent);
}

// Where the system refuses an owner, a group or a mode, as it does on FAT, the file is written all the same.
void copy_permissions(const fs::path& earlier, const OpenFile& file) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  struct stat status{};
  if (stat(earlier.c_str(), &status) != 0) return;
  if (fchown(file.descriptor(), status.st_uid, status.st_gid) != 0)
    std::ignore = fchown(file.descriptor(), -1, status.st_gid);
  std::vector<char> list(XATTR_SIZE_MAX);
  if (const ssize_t bytes = getxattr(earlier.c_str(), kAccessList, list.data(), list.size()); bytes > 0)
    fsetxattr(file.descriptor(), kAccessList, list.data(), bytes, 0);
  else
    fremovexattr(file.descriptor(), kAccessList);
  fchmod(file.descriptor(), status.st_mode & ALLPERMS);
}

// Where it can be, the file has no name until it is whole, so that a killed process leaves no part of it.
void write_beside(const fs::path& destination, const fs::path& temporary, std::string_view contents) {
  const fs::path descriptors = "/proc/self/fd";
  std::unique_ptr<OpenFile> file = fs::exists(descriptors) ? open_nameless(destination.parent_path()) : nullptr;
  const bool is_nameless = file != nullptr;
  if (!is_nameless) file = std::make_unique<OpenFile>(temporary, O_WRONLY | O_CREAT | O_EXCL);
  copy_permissions(destination, *file);
  file->write(contents);
  file->sync();
  const fs::path opened = descriptors / std::to_string(file->descriptor());
  if (is_nameless && linkat(AT_FDCWD, opened.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0)
    fail_with_errno(temporary, "link");
}

}  // namespace

fs::path destination_of(const fs::path& path) {
  constexpr int kMostLinks = 40;  // As in Linux.
  std::error_code error, absent;
  fs::path destination = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(destination, absent); ++links)
    destination = destination.parent_path() / fs::read_symlink(destination, error);
  if (error) fail("{}: cannot write: {}.", path.string(), error.message());
  // Not weakly_canonical, which takes "missing/../file" for "file" though no other call does.
  const fs::path folder = fs::canonical(destination.parent_path(), absent);
  return absent ? destination : folder / destination.filename();
}

std::string read_file(const fs::path& path, int64_t most_bytes) {
  const auto check_size = [&](int64_t bytes) {
    if (bytes > most_bytes) fail("{}: expected at most {} bytes, found a larger file.", path.string(), most_bytes);
  };
  const OpenFile file(path, O_RDONLY);
  const int64_t stated_bytes = file.size().value_or(0);
  check_size(stated_bytes);

  std::string contents;
  contents.reserve(stated_bytes);
  std::vector<char> buffer(kReadBytes);
  while (const size_t count = file.read_some(buffer)) {
    check_size(contents.size() + count);
    contents.append(buffer.data(), count);
  }
  return contents;
}

void write_file(const fs::path& path, std::string_view contents) {
  check_writable(path);
  if (is_stream(path)) {
    const OpenFile stream(path, O_WRONLY);
    return isatty(stream.descriptor()) ? stream.write(printable_lines(contents)) : stream.write(contents);
  }

  const fs::path destination = destination_of(path);
  const fs::path temporary = destination.parent_path() / fmt::format(".floorline-{:08x}", std::random_device()());
  try {
    write_beside(destination, temporary, contents);
    if (std::rename(temporary.c_str(), destination.c_str()) != 0) fail_with_errno(temporary, "rename");
  } catch (const Error& error) {
    unlink(temporary.c_str());
    fail("{} was not written. {}", path.string(), error.what());
  }
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("{}: cannot make the folder: {}.", path.string(), error.message());
}

void check_writable(const fs::path& path) {
  std::error_code absent;
  if (!path.has_filename() || fs::is_directory(path, absent))
    fail("\"{}\": cannot write: expected the name of a file, found a folder.", path.string());
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) fail_with_errno(path, "write");
  if (!is_stream(path) && access(destination_of(path).parent_path().c_str(), W_OK | X_OK) != 0)
    fail_with_errno(path, "write in its folder");
}

}  // namespace floorline
