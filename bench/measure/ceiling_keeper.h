#pragma once

#include <functional>
#include <string>

#include "bench/measure/achieved.h"
#include "bench/measure/ceiling_cache.h"

namespace floorline {

// Measures them, and says whether other work had the device meanwhile.
Ceilings measure_ceilings_now(const Device& device, Precision precision);

// Keeps a device's ceilings at the most that it has been seen to do, so that a floor is a floor.
class CeilingKeeper {
 public:
  using Note = std::function<void(const std::string&)>;

  CeilingKeeper(CeilingCache cache, std::function<Ceilings()> measure, Note note)
      : cache_(std::move(cache)), measure_(std::move(measure)), note_(std::move(note)) {}

  // From the cache, or measured. Those of a busy machine are not cached, and replace none.
  Ceilings current(bool remeasure) const;

  // Measures again if the runs beat `known`, and then raises them to any rate that the runs have proven.
  Ceilings after(const Achieved& runs, Ceilings known) const;

 private:
  void keep(const Ceilings& ceilings) const;

  CeilingCache cache_;
  std::function<Ceilings()> measure_;
  Note note_;
};

}  // namespace floorline
