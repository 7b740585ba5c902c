#include "weights/hub/download.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/open_file.h"
#include "weights/hub/checksum.h"
#include "weights/hub/partial_file.h"
#include "weights/hub/settings.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLockPollInterval{50};

// The lock's holder may stall for one timeout, and then has a checksum to compute.
constexpr int kLockPatienceInStalls = 4;

constexpr mode_t kLockMode = 0664;  // A group may share the cache.

// Whoever is downloading the blob: transformers puts a random word between the ETag and ".incomplete".
int64_t bytes_so_far(const fs::path& blob) {
  int64_t most = 0;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(blob.parent_path(), ignored))
    if (path.native().starts_with(blob.native())) most = std::max(most, size_or(path, 0));
  return most;
}

// The report of all the bytes is kept for last, when they have been checked.
void report(const Download& download, int64_t done_bytes) {
  if (download.progress && done_bytes < download.blob.size_bytes)
    download.progress(download.file, done_bytes, download.blob.size_bytes);
}

// Waits while another process makes progress. The lock only saves fetching a file twice, so it need not be had.
void acquire(const OpenFile& lock, const Download& download, const fs::path& blob) {
  int64_t seen_bytes = -1;
  Clock::time_point deadline;
  while (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (const int64_t bytes = bytes_so_far(blob); bytes != seen_bytes) {
      seen_bytes = bytes;
      deadline = Clock::now() + kLockPatienceInStalls * stall_timeout();
      report(download, bytes);
    }
    if (Clock::now() > deadline) return;
    std::this_thread::sleep_for(kLockPollInterval);
  }
}

// Whether the file is whole and right afterwards. One that is wrong is removed.
bool fill(const fs::path& partial, int64_t first_byte, const Download& download) {
  const int64_t size = download.blob.size_bytes;
  const OpenFile file(partial, O_WRONLY | O_CREAT);
  if (first_byte < size) {
    report(download, first_byte);
    download.remote.download(download.commit, download.file, first_byte, [&](int64_t offset, std::string_view bytes) {
      if (offset + std::ssize(bytes) > size)
        throw Unavailable(fmt::format("the hub sent more than the {} bytes that it announced. Try again", size));
      file.seek(offset);
      file.write(bytes);
      report(download, offset + bytes.size());
    });
  }
  const bool is_right = file.size() == size && matches_etag(partial, download.blob.etag);
  if (is_right)
    file.sync();
  else
    unlink(partial.c_str());
  return is_right;
}

void fetch(const fs::path& blob, const Download& download) {
  const PartialFile partial(blob);
  const int64_t earlier_bytes = size_or(partial.path(), 0);
  const bool resumed = earlier_bytes > 0 && fill(partial.path(), earlier_bytes, download);
  if (!resumed && !fill(partial.path(), 0, download))
    throw Unavailable(
        fmt::format("what arrived does not have the size {} and checksum {}, and was discarded. Try again",
                    download.blob.size_bytes, download.blob.etag));
  partial.publish();
}

}  // namespace

fs::path complete(const Download& download) {
  const auto& [etag, size] = download.blob;
  const fs::path blob = download.cache.blob_path(etag), lock_path = download.cache.lock_path(etag);
  const bool is_anothers = access(lock_path.c_str(), W_OK) != 0 && errno == EACCES;
  const OpenFile lock(lock_path, (is_anothers ? O_RDONLY : O_RDWR) | O_CREAT);
  fchmod(lock.descriptor(), kLockMode);  // Fails for another user's, who has done it.
  acquire(lock, download, blob);

  const auto is_there = [&] {
    return size_or(blob, -1) == download.blob.size_bytes || download.cache.find(download.commit, download.file);
  };
  try {
    if (!is_there()) fetch(blob, download);
  } catch (const Error&) {
    if (!is_there()) throw;  // A process that finishes first removes the others' partial files.
  }
  if (download.progress) download.progress(download.file, size, size);
  return download.cache.add_file(download.commit, download.file, etag);
}

}  // namespace floorline::hub
