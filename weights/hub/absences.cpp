#include "weights/hub/absences.h"

#include <chrono>
#include <fstream>

#include "base/error.h"
#include "base/whole_file.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOnce = "once", kAgain = "again", kUnlisted = "unlisted";

}  // namespace

Absence AbsenceRecord::read() const {
  std::string evidence, host;
  if (!(std::ifstream(path_) >> evidence >> host)) return Absence::kUnknown;
  if (host != host_) return Absence::kLapsed;
  if (evidence == kUnlisted) return Absence::kCertain;

  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(path_, gone);
  if (gone) return Absence::kUnknown;
  const auto age = std::chrono::abs(fs::file_time_type::clock::now() - written);
  if (evidence == kAgain && age < std::chrono::hours(1)) return Absence::kLikely;
  return age < std::chrono::days(1) ? Absence::kSeen : Absence::kLapsed;
}

void AbsenceRecord::note_bare_404() const { write(read() == Absence::kUnknown ? kOnce : kAgain); }

void AbsenceRecord::note_unlisted() const { write(kUnlisted); }

void AbsenceRecord::write(std::string_view evidence) const {
  try {
    make_folder(path_.parent_path());
    write_file(path_, fmt::format("{} {}\n", evidence, host_));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a read-only cache goes without.
  }
}

}  // namespace floorline::hub
