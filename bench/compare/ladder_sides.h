#pragma once

#include "bench/compare/contest.h"

namespace floorline {

// The sides that stand on the ladder's rungs. One side may stand on several.
class LadderSides {
 public:
  // Adds floorline's rungs to the contest. `captured` is null on a CPU.
  LadderSides(Contest& contest, Side& eager, Side* captured);

  // After the rounds: profiles the rungs, and gives the result's "ladder". Throws if a rung has dropped out.
  Json measure();

  std::vector<const Side*> floorline_rungs() const;  // Each once, and without floorline's own side.

 private:
  Side& add_padded_rung(const std::string& name, Json changes);
  Json profile(Side& side);

  Contest& contest_;
  Side& eager_;
  Side* captured_;
  bool has_padding_;
  bool skips_padding_;  // In floorline's own side.
  Side& chosen_;
  Side& fused_;
  Side& unfused_;
  Side* unfused_stream_;
  Side* unpadded_;
};

}  // namespace floorline
