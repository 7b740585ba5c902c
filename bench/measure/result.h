#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "bench/measure/measurement.h"
#include "engine/runtime/device_choice.h"

namespace floorline {

// How a measurement was asked for, and what it cost to get ready for it.
struct Setup {
  std::string model;
  std::string model_commit;  // Empty unless it is from the hub.
  std::string label;
  Head head = Head::kNone;
  std::vector<std::string> seeded_weights;  // Of a head that the checkpoint lacks.
  bool random_weights = false;
  DeviceInfo device;
  Precision precision = Precision::kFp32;
  bool fuse = true;
  std::string kernels;
  Tuning tuning = Tuning::kOff;
  bool overlap_kernels = false;
  std::optional<Ceilings> ceilings;
  double load_us = 0;  // Reading the config, mapping the weights and building the graph.
  double read_us = 0;  // Reading and normalising images.
  double tokenize_us = 0;
  double plan_us = 0;  // The rest of getting a batch ready, besides these three.
  double tune_us = 0;
  double pack_us = 0;  // A model's first plan packs its weights.
  double capture_us = 0;
};

struct Result {
  Setup setup;
  Measurement measurement;

  std::optional<double> floor_us(const Cost& cost) const {
    return setup.ceilings ? std::optional(cost.floor_us(*setup.ceilings)) : std::nullopt;
  }

  // Of a whole run, whose phases may each have another bound.
  std::optional<double> floor_us() const {
    if (!setup.ceilings) return std::nullopt;
    double us = 0;
    for (const PhaseMeasurement& phase : measurement.phases) us += phase.passes * *floor_us(phase.cost);
    return us;
  }
};

// The words for each setting, on the command line and in results.
inline constexpr Names<Launch, 2> kLaunchNames{{{"graph", Launch::kGraph}, {"stream", Launch::kStream}}};
inline constexpr Names<Padding, 2> kPaddingNames{{{"skip", Padding::kSkip}, {"compute", Padding::kCompute}}};
inline constexpr Names<Probe, 4> kProbeNames{
    {{"none", Probe::kNone}, {"nvtx", Probe::kNvtx}, {"events", Probe::kEvents}, {"cupti", Probe::kCupti}}};
inline constexpr Names<bool, 2> kSwitchNames{{{"on", true}, {"off", false}}};

}  // namespace floorline
