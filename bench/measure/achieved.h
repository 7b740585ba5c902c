#pragma once

#include "bench/measure/measurement.h"

namespace floorline {

// The highest rates in a model's runs, to hold against the ceilings. Bytes count only where they cannot be in cache.
struct Achieved {
  Rates seen;    // Of any pass or step. Winograd's method, causal attention or a plugin may do less than is counted.
  Rates proven;  // Of those that do all of it: floorline's own GEMMs, and whole passes that stream their weights.
  bool was_busy = false;

  void add_pass(const Runner& runner, const Phase& phase, double fastest_us);
  void add_kernel(const Op& op, const Cost& cost, double hot_us, double cold_us);  // A built-in one, timed alone.
  void add(const Runner& runner, const Measurement& measurement);
};

}  // namespace floorline
