#pragma once

#include <string>

#include "base/json_value.h"

namespace floorline {

// Why a stored result's latency is no evidence, such as "had to wait for a processor". Empty if it is sound.
std::string doubt_about(const Json& result);

// The same for its layers' times, which in a comparison come from other runs.
std::string doubt_about_layers(const Json& result);

// By how much the machine's own speed, as gauged around each result's runs, may have stretched or shrunk the second's
// times. Both are 1 if that is not known, or if the machines differ.
struct Drift {
  double most = 1;
  double least = 1;

  static Drift between(const Json& before, const Json& after);
  std::string text() const;
};

}  // namespace floorline
