#pragma once

#include <string>
#include <vector>

#include "bench/measure/environment.h"
#include "bench/measure/fingerprint.h"
#include "bench/report/rows.h"
#include "bench/report/table.h"

namespace floorline {

enum class Section { kLayers, kKernels, kMemory };

// All that `profile` found, and what was asked to be shown of it.
struct ProfileReport {
  Environment environment;
  Fingerprint fingerprint;  // Only for JSON.
  Result result;
  Profile profile;
  View view;
  std::vector<Section> sections;
  std::vector<std::string> trace_files;
};

std::string profile_text(const ProfileReport& report, const Screen& screen);
std::string profile_markdown(const ProfileReport& report);
std::string profile_csv(const ProfileReport& report);   // Of the first section.
std::string profile_json(const ProfileReport& report);  // Of every section, asked for or not.

}  // namespace floorline
