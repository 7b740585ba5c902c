#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace floorline {

// Refuses a file larger than `most_bytes`.
std::string read_file(const std::filesystem::path& path, int64_t most_bytes);

// The absolute path that writing to `path` replaces or makes: a link is written through.
std::filesystem::path destination_of(const std::filesystem::path& path);

// Writes a new file and then renames it, so that a failure leaves any earlier file whole. That one's mode, owner and
// group carry over.
void write_file(const std::filesystem::path& path, std::string_view contents);

// With those above it, unless it is there.
void make_folder(const std::filesystem::path& path);

// Throws what write_file would for a missing or read-only folder, before the work that makes the contents.
void check_writable(const std::filesystem::path& path);

}  // namespace floorline
