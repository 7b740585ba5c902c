#include "base/file_claim.h"

#include <fcntl.h>

#include <chrono>
#include <random>
#include <thread>

#include "base/error.h"
#include "base/whole_file.h"

namespace floorline {
namespace {

// A folder opens only for reading, so its locks are shared ones. Each process takes one, and then looks for another's.
bool lock_byte_alone(const OpenFile& folder, off_t byte) {
  const auto control = [&](int command, short type) {
    struct flock lock{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    return fcntl(folder.descriptor(), command, &lock) == 0 ? lock.l_type : F_UNLCK;
  };
  control(F_OFD_SETLK, F_RDLCK);
  if (control(F_OFD_GETLK, F_WRLCK) == F_UNLCK) return true;
  control(F_OFD_SETLK, F_UNLCK);
  return false;
}

}  // namespace

FileClaim::FileClaim(const std::filesystem::path& file) {
  constexpr int kAttempts = 8, kLongestPauseUs = 10'000;
  const std::filesystem::path destination = destination_of(file);
  try {
    folder_ = std::make_unique<OpenFile>(destination.parent_path(), O_RDONLY | O_DIRECTORY);
  } catch (const Error&) {
    return;
  }
  const auto byte = static_cast<off_t>(std::hash<std::string>()(destination.filename()) >> 2);
  // Two that start together see each other and both let go. After a random pause one is first.
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (lock_byte_alone(*folder_, byte)) return;
    std::this_thread::sleep_for(std::chrono::microseconds(std::random_device()() % kLongestPauseUs));
  }
  is_held_ = false;
}

}  // namespace floorline
