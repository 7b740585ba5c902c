#pragma once

#include <vector>

#include "engine/passes/decoding.h"

namespace floorline {

// What the steps of a beam search have chosen, from which each prompt's best text is read backwards.
class BeamRecord {
 public:
  BeamRecord(int prompts, int beams, int most_steps);

  // A BeamStep's outputs, in host memory.
  void add_step(const Operand& tokens, const Operand& parents, const Operand& verdicts);

  Ids best_text(int prompt) const;  // Its new tokens. None if the rules allowed none.

 private:
  struct Link {
    int32_t parent = 0;
    int32_t token = 0;
  };
  struct Finished {
    int step = -1;
    Link last;
  };

  int rows_;
  std::vector<Link> links_;  // By step, then row.
  std::vector<Finished> best_;
};

}  // namespace floorline
