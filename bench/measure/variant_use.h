#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/runtime/runner.h"

namespace floorline {

// Which of the variants that --kernels names have had no step to run so far.
class VariantUse {
 public:
  explicit VariantUse(const KernelChoice& choice);

  void add(const Model& model, const std::vector<Op>& steps);
  void add(const Runner& runner);  // The plans of the batch that it has loaded.

  std::vector<std::string> unused() const;  // Each as "OP=NAME".
  std::string why_unused() const;           // Of the first of those, with the remedy. Empty if there is none.
  void check() const;                       // Throws that.

 private:
  struct Unused {
    std::string variant;
    bool is_fused_away = false;
    std::string need;  // If a step has its op, and a shape that it leaves to others.
  };

  std::map<std::string, Unused, std::less<>> unused_;  // By op.
};

}  // namespace floorline
