#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace floorline {

// A file descriptor. Every failure throws, naming the path and the system's reason.
class OpenFile {
 public:
  // `flags` are open(2)'s. Does not wait for the other end of a pipe.
  OpenFile(std::filesystem::path path, int flags);
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile();

  int descriptor() const { return descriptor_; }
  std::optional<int64_t> size() const;  // Nothing for a folder, a pipe or a device.

  void seek(int64_t offset) const;
  size_t read_some(std::span<char> buffer) const;  // 0 at the end.
  void write(std::string_view bytes) const;
  void sync() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

// A new file in `folder` that has no name, so it is gone when the process ends. Null if the folder cannot have one.
std::unique_ptr<OpenFile> open_nameless(const std::filesystem::path& folder);

// Throws "PATH: cannot ACTION: " and errno's text.
[[noreturn]] void fail_with_errno(const std::filesystem::path& path, std::string_view action);

}  // namespace floorline
