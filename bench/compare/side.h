#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "bench/compare/series.h"
#include "bench/sweep/worker.h"

namespace floorline {

// One contestant: floorline, a rung of its ladder, or a baseline.
struct Side {
  std::string name;
  std::unique_ptr<Worker> worker;
  std::string failure;  // Why it has dropped out, if it has.
  Json loaded;          // Its answer to "load".
  Json profiled;        // And to "profile".
  Json findings = Json::object();
  int warmup_runs = 0;
  std::vector<std::vector<double>> samples_by_round;
  std::vector<double> cpu_wait_shares;  // Of each turn.

  bool is_in() const { return failure.empty(); }
  Series times() const { return Series::of_times(samples_by_round); }

  // A failure in `action` puts this side out, and no other.
  template <typename Action>
  void attempt(const Action& action) {
    try {
      if (is_in()) action();
    } catch (const std::exception& error) {
      failure = error.what();
      worker.reset();
      samples_by_round.clear();
    }
  }
};

}  // namespace floorline
