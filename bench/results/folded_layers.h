#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json_value.h"

namespace floorline {

struct FoldedLayer {
  std::string label;  // What its parent's row leaves to be said: "transformer.layer.0-5".
  int depth = 0;      // In rows. The total is at 0.
  bool is_fused = false;
  std::map<std::string, double, std::less<>> figures;  // A layer's numbers and its parts, by their keys.

  double figure(std::string_view key) const;
};

// A ladder's or a profile's ranges and modules as a tree, with the blocks of a stack summed. What none of them holds
// comes next, and the total last.
std::vector<FoldedLayer> fold_layers(const Json& layers);

}  // namespace floorline
