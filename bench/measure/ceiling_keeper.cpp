#include "bench/measure/ceiling_keeper.h"

#include "base/error.h"
#include "bench/measure/environment.h"
#include "engine/runtime/nvtx_ranges.h"

namespace floorline {
namespace {

constexpr double kClearlyHigher = 1.02;  // Less than that is no reason to move every floor.

bool beats(const Rates& rates, const Ceilings& ceilings) {
  return rates.flops_per_second > ceilings.flops_per_second || rates.bytes_per_second > ceilings.bytes_per_second;
}

// Memory may run at two speeds, and a floor must hold at the faster. So a ceiling only ever goes up.
void raise_to(const Ceilings& other, double margin, Ceilings& ceilings) {
  for (double Ceilings::* rate : {&Ceilings::flops_per_second, &Ceilings::bytes_per_second}) {
    if (other.*rate <= margin * (ceilings.*rate)) continue;
    ceilings.*rate = other.*rate;
    ceilings.date = other.date;
  }
  ceilings.was_busy &= other.was_busy;
}

// A GPU's are timed by events, which the host's delays do not reach.
Ceilings measure_once(const Device& device, Precision precision) {
  const CpuWaitMeter meter;
  Ceilings ceilings;
  leave_out_of_peak_memory([&] { ceilings = device.measure_ceilings(precision); });
  ceilings.was_busy =
      device.info().kind == DeviceKind::kCpu ? meter.so_far().is_busy() : device.clocks().value_or(Clocks{}).throttled;
  ceilings.date = utc_date();
  return ceilings;
}

}  // namespace

// The first try may only have met a moment's work of another process.
Ceilings measure_ceilings_now(const Device& device, Precision precision) {
  Ceilings first = measure_once(device, precision);
  if (!first.was_busy) return first;
  return measure_once(device, precision);
}

Ceilings CeilingKeeper::current(bool remeasure) const {
  const std::optional<Ceilings> cached = cache_.read();
  if (cached && !remeasure) return *cached;
  Ceilings measured = measure_();
  if (cached && measured.was_busy) {
    note_(fmt::format("the machine is busy, so the ceilings of {} are kept", cached->date));
    return *cached;
  }
  keep(measured);
  return measured;
}

Ceilings CeilingKeeper::after(const Achieved& runs, Ceilings known) const {
  const auto is_in_doubt = [&] { return beats(runs.seen, known) || (known.was_busy && !runs.was_busy); };
  if (!is_in_doubt() || nvtx_tool_attached()) return known;
  if (const std::optional<Ceilings> cached = cache_.read())
    raise_to(*cached, 1, known);  // Another run may have been first.
  if (!is_in_doubt()) return known;
  try {
    raise_to(measure_(), kClearlyHigher, known);
  } catch (const Error& error) {  // The model may have left too little memory.
    note_(fmt::format("the ceilings could not be measured again: {}", error.what()));
  }
  raise_to({runs.proven.flops_per_second, runs.proven.bytes_per_second, utc_date(), known.was_busy}, 1, known);
  keep(known);
  return known;
}

void CeilingKeeper::keep(const Ceilings& ceilings) const {
  try {
    if (!ceilings.was_busy && !nvtx_tool_attached()) cache_.write(ceilings);  // A profiler may have slowed them.
  } catch (const Error& error) {
    note_(fmt::format("the ceilings are not cached: {} FLOORLINE_CACHE names another folder.", error.what()));
  }
}

}  // namespace floorline
