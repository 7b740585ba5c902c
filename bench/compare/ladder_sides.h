#pragma once

#include <optional>

#include "bench/compare/sides.h"
#include "engine/runtime/batch.h"

namespace floorline {

// The sides that stand on the ladder's rungs. One side may stand on several.
class LadderSides {
 public:
  // Adds floorline's rungs to them. `captured` is null on a CPU.
  LadderSides(Sides& sides, Side& eager, Side* captured);

  // After the rounds: profiles the rungs, and gives their ladder. Throws if a rung has dropped out.
  Ladder measure();

  std::vector<const Side*> floorline_rungs() const;  // Each once, and without floorline's own side.

 private:
  Side& add_padded_rung(const std::string& name, Execution execution);
  const Json& profile(Side& side);

  Sides& sides_;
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

// The batches that let floorline do a baseline's work on the padding, and none of it.

bool has_padding(const Batch& batch);

// Each row's real tokens first, since only trailing padding can be skipped. None if they are first already.
std::optional<Batch> with_padding_last(const Batch& batch);

Batch with_padding_as_tokens(Batch batch);  // For generating, which drops whatever is masked.

}  // namespace floorline
