#pragma once

#include <deque>

#include "bench/compare/comparison.h"

namespace floorline {

// The sides at one point. Each is loaded, and its outputs checked against floorline's, as it joins.
class Contest {
 public:
  Contest(const Job& job, const ComparisonOptions& options);  // Throws if floorline cannot run.

  Side& floorline() { return sides_.front(); }
  Side& add_baseline(const std::string& mode);

  // floorline with these settings changed. If a side runs the same kernels in the same way, it is that side.
  // On a `batch` of its own, its outputs are not checked.
  Side& add_rung(const std::string& name, Json changes, const std::optional<Batch>& batch = {});

  std::vector<Side*> sides();
  const Batch& batch() const { return job_.batch; }
  Json ask(Side& side, const Json& request) const { return side.worker->ask(request, timeout_seconds()); }
  const Json& profile(Side& side) const;  // Taken once, and floorline's own first.
  double timeout_seconds() const { return job_.timeout_seconds.value_or(kUsualTimeoutSeconds); }

  // Null, unless a module's output in floorline is not PyTorch eager's. This ends every side's process.
  Json first_differing_layer();

 private:
  Side start_floorline(const std::string& name, const Json& changes) const;
  Side start_baseline(const std::string& mode) const;
  void check_outputs(Side& side, bool is_fed_our_tokens) const;

  const Job& job_;
  const ComparisonOptions& options_;
  std::filesystem::path our_outputs_;
  std::deque<Side> sides_;
};

}  // namespace floorline
