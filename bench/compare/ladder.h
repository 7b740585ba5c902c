#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "bench/compare/series.h"

namespace floorline {

// The parts of PyTorch eager's time, from the top. They add up to it.
enum Part {
  kFramework,
  kLaunch,
  kKernelDifference,
  kMissingFusion,
  kKernelChoice,
  kPadding,
  kDistanceToFloor,
  kFloor,
  kParts
};

struct PartName {
  std::string_view key;
  std::string_view words;
};

inline constexpr std::array<PartName, kParts> kPartNames{{{"framework", "framework overhead"},
                                                          {"launch", "launch overhead"},
                                                          {"kernel_difference", "kernel difference"},
                                                          {"missing_fusion", "missing fusion"},
                                                          {"kernel_choice", "kernel choice"},
                                                          {"padding", "padding"},
                                                          {"distance_to_floor", "distance to the floor"},
                                                          {"floor", "floor"}}};

// Each differs from the one before it in one thing.
struct Rungs {
  Series eager;
  std::optional<Series> captured;        // A GPU's: the same PyTorch model in a CUDA graph.
  std::vector<double> outside_shares;    // A CPU's: of each profiled run, the share outside compute ops.
  std::optional<Series> unfused_stream;  // A GPU's: the next one, without its CUDA graph.
  Series unfused;
  Series fused;
  Series chosen;
  std::optional<Series> unpadded;  // If the batch has padding, which all the rungs above compute.
  double floor_us = 0;             // Of the lowest rung's work.
  bool skips_padding = false;      // Whether floorline's own side does.

  const Series& lowest() const { return unpadded ? *unpadded : chosen; }
  const Series& floorline() const { return skips_padding ? lowest() : chosen; }
};

// A CPU has no launch part. A part may be negative, and is left so.
using Ladder = std::array<std::optional<Estimate>, kParts>;

Ladder climb_down(const Rungs& rungs);

}  // namespace floorline
