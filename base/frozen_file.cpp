#include "base/frozen_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <utility>

#include "base/environment_variables.h"
#include "base/error.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

bool is_same_time(const timespec& a, const timespec& b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

// A write past `ulimit -f` ends the process.
bool may_write(int64_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && std::cmp_less_equal(bytes, limit.rlim_cur);
}

// A snapshot takes at most half of what is left.
bool is_disk_with_room(const fs::path& folder, int64_t bytes) {
  struct statfs disk{};
  return statfs(folder.c_str(), &disk) == 0 && disk.f_type != TMPFS_MAGIC && disk.f_type != RAMFS_MAGIC &&
         std::cmp_less_equal(bytes, disk.f_bavail * disk.f_bsize / 2);
}

// Btrfs and XFS can share a file's blocks until one side is written, which takes no time and no room.
std::unique_ptr<OpenFile> reflink_of(const OpenFile& file, const fs::path& path) {
  std::error_code gone;
  std::unique_ptr<OpenFile> clone = open_nameless(fs::canonical(path, gone).parent_path());
  return clone && ioctl(clone->descriptor(), FICLONE, file.descriptor()) == 0 ? std::move(clone) : nullptr;
}

std::unique_ptr<OpenFile> open_and_unlink(const fs::path& folder) {
  const fs::path path = folder / fmt::format(".floorline-{:08x}", std::random_device()());
  try {
    auto file = std::make_unique<OpenFile>(path, O_RDWR | O_CREAT | O_EXCL);
    return unlink(path.c_str()) == 0 && fchmod(file->descriptor(), 0) == 0 ? std::move(file) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

std::unique_ptr<OpenFile> copy_in(const fs::path& folder, const OpenFile& file, int64_t bytes) {
  if (!is_disk_with_room(folder, bytes)) return nullptr;
  std::unique_ptr<OpenFile> copy = open_nameless(folder);
  if (!copy) copy = open_and_unlink(folder);
  for (off_t done = 0; copy && done < bytes;)
    if (TEMP_FAILURE_RETRY(sendfile(copy->descriptor(), file.descriptor(), &done, bytes - done)) <= 0) return nullptr;
  return copy;
}

std::unique_ptr<OpenFile> snapshot_on_disk(const OpenFile& file, const fs::path& path, int64_t bytes) {
  if (!may_write(bytes)) return nullptr;
  if (std::unique_ptr<OpenFile> clone = reflink_of(file, path)) return clone;
  for (const fs::path& folder : {first_path({"TMPDIR"}), fs::path("/tmp"), fs::path("/var/tmp")})
    if (std::unique_ptr<OpenFile> copy = copy_in(folder, file, bytes)) return copy;
  return nullptr;
}

}  // namespace

FrozenFile::FrozenFile(fs::path path) : path_(std::move(path)), file_(std::make_unique<OpenFile>(path_, O_RDONLY)) {
  if (fstat(file_->descriptor(), &opened_) != 0) fail_with_errno(path_, "read");
  if (!S_ISREG(opened_.st_mode)) fail("{}: expected a regular file, found a folder, pipe or device.", path_.string());
}

void FrozenFile::read(int64_t offset, std::span<std::byte> bytes) const {
  if (offset < 0 || offset + std::ssize(bytes) > size()) throw std::logic_error("read outside " + path_.string());
  if (!file_) {
    std::copy_n(in_memory_.begin() + offset, bytes.size(), bytes.begin());
    return;
  }
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(file_->descriptor(), bytes.data(), bytes.size(), offset));
    if (count < 0) fail_with_errno(path_, "read");
    if (count == 0) break;
    offset += count;
    bytes = bytes.subspan(count);
  }
  check_unchanged(bytes.empty());  // Afterwards, since a write sets the file's time before it changes any byte.
}

void FrozenFile::take_snapshot() {
  if (is_snapshot_) return;
  std::unique_ptr<OpenFile> snapshot = snapshot_on_disk(*file_, path_, size());
  if (!snapshot) {
    in_memory_.resize(size());
    read(0, in_memory_);
  }
  check_unchanged(true);
  file_ = std::move(snapshot);
  is_snapshot_ = true;
}

bool FrozenFile::has_changed() const {
  struct stat now{};
  if (fstat(file_->descriptor(), &now) != 0) fail_with_errno(path_, "read");
  if (now.st_size != opened_.st_size || !is_same_time(now.st_mtim, opened_.st_mtim)) return true;
  if (is_same_time(now.st_ctim, opened_.st_ctim)) return false;

  // A writer may have set the time back, as `cp -p` does, unless a new name, link, mode or owner explains the change.
  struct stat named{};
  return stat(path_.c_str(), &named) == 0 && named.st_ino == now.st_ino && now.st_nlink == opened_.st_nlink &&
         now.st_mode == opened_.st_mode && now.st_uid == opened_.st_uid && now.st_gid == opened_.st_gid;
}

void FrozenFile::check_unchanged(bool was_read_whole) const {
  if (!was_read_whole || (!is_snapshot_ && has_changed()))
    fail("{}: the file was written to while floorline was reading it. Try again once it is complete.", path_.string());
}

}  // namespace floorline
