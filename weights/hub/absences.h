#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace floorline::hub {

// How sure it is that a commit lacks a file.
enum class Absence {
  kUnknown,
  kLapsed,   // There was a bare 404, over a day ago.
  kSeen,     // There was one within a day.
  kLikely,   // Two runs had one, the later within an hour.
  kCertain,  // The hub said so.
};

// floorline's own record of a file that a mirror answered for with a bare 404. That could be a passing fault, so it
// must not go where transformers would believe it for ever. A record only saves requests: failing to write it is no
// error.
class AbsenceRecord {
 public:
  AbsenceRecord(std::filesystem::path path, std::string host) : path_(std::move(path)), host_(std::move(host)) {}

  Absence read() const;  // Another host's word is at most kLapsed.

  void note_bare_404() const;
  void note_unlisted() const;  // The host's list of the commit's files lacks it too.

 private:
  void write(std::string_view evidence) const;

  std::filesystem::path path_;
  std::string host_;
};

}  // namespace floorline::hub
