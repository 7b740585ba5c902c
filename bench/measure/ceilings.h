#pragma once

#include <filesystem>

#include "bench/measure/timing.h"
#include "engine/runtime/cost.h"

namespace floorline {

// The highest rates in a model's runs, to hold against the ceilings. Bytes count only where they cannot be in cache.
struct Achieved {
  Rates seen;    // Of any pass or step. Winograd's method, causal attention or a plugin may do less than is counted.
  Rates proven;  // Of those that do all of it: floorline's own GEMMs, and whole passes that stream their weights.
  bool was_busy = false;

  void add_pass(const Runner& runner, const Phase& phase, double fastest_us);
  void add_kernel(const Op& op, const Cost& cost, double hot_us, double cold_us);  // A built-in one, timed alone.
  void add(const Runner& runner, const Runs& runs);
};

// Keeps a device's ceilings at the most that it has been seen to do, so that a floor is a floor. They are cached for
// each device with its driver and libraries, so that floors stay the same from run to run. The emulator has none.
class CeilingKeeper {
 public:
  using Note = std::function<void(std::string_view)>;

  // By default they are measured on the device.
  CeilingKeeper(const Device& device, Precision precision, Note note, std::function<Ceilings()> measure = {});

  std::optional<Ceilings> cached() const;  // None if the file is missing, damaged or for another device.

  // From the cache, or measured. Those of a busy machine are not cached, and replace none.
  std::optional<Ceilings> current(bool remeasure) const;

  // Measures again if the runs beat `known`, and then raises them to any rate that the runs have proven.
  Ceilings after(const Achieved& runs, Ceilings known) const;

 private:
  Ceilings measure() const;
  void keep(const Ceilings& ceilings) const;

  const Device& device_;
  Precision precision_;
  Note note_;
  std::function<Ceilings()> measure_;
  std::string identity_;
  std::filesystem::path file_;
};

}  // namespace floorline
