#include "bench/measure/ceilings.h"

#include "base/cache_folder.h"
#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "bench/measure/environment.h"
#include "bench/result/json.h"
#include "engine/runtime/device_choice.h"
#include "engine/runtime/nvtx_ranges.h"
#include "kernels/cpu/bf16_unit.h"

namespace floorline {
namespace {

constexpr int kCeilingSchema = 2;
constexpr double kClearlyHigher = 1.02;  // Less than that is no reason to move every floor.

// All that its ceilings depend on. The CPU computes in fp32 at every precision, unless it has a unit for bf16.
std::string identify(const Device& device, Precision precision) {
  const DeviceInfo& info = device.info();
  std::string text = info.kind == DeviceKind::kCpu
                         ? fmt::format("{}, {} threads, {} bytes of cache", info.name, info.threads, info.cache_bytes)
                         : fmt::format("{}, {} multiprocessors, {}", info.name, info.multiprocessors,
                                       name_in(kPrecisionNames, precision));
  if (precision == Precision::kBf16 && info.bf16_unit != Bf16Unit::kOff)
    text += fmt::format(", bf16 on {}", name_in(cpu::kBf16UnitNames, info.bf16_unit));
  for (const auto& [name, version] : device.versions()) text += fmt::format(", {} {}", name, version);
  return text;
}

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

CeilingKeeper::CeilingKeeper(const Device& device, Precision precision, Note note, std::function<Ceilings()> measure)
    : device_(device),
      precision_(precision),
      note_(std::move(note)),
      measure_(std::move(measure)),
      identity_(identify(device, precision)),
      file_(cache_folder() / fmt::format("ceilings-{:016x}.json", std::hash<std::string>()(identity_))) {}

std::optional<Ceilings> CeilingKeeper::cached() const {
  try {
    const Json json = read_json(file_);
    const auto ceilings = read_as<Ceilings>(json);
    const bool is_sound = json.at("schema") == kCeilingSchema && json.at("device") == identity_ &&
                          ceilings.flops_per_second >= 1e6 && ceilings.bytes_per_second >= 1e6;
    return is_sound ? std::optional(ceilings) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;  // Measuring again takes a fraction of a second.
  }
}

std::optional<Ceilings> CeilingKeeper::current(bool remeasure) const {
  if (device_.info().emulated) return std::nullopt;
  std::optional<Ceilings> known = cached();
  if (known && !remeasure) return known;
  Ceilings measured = measure();
  if (known && measured.was_busy) {
    note_(fmt::format("the machine is busy, so the ceilings of {} are kept", known->date));
    return known;
  }
  keep(measured);
  return measured;
}

Ceilings CeilingKeeper::after(const Achieved& runs, Ceilings known) const {
  const auto is_in_doubt = [&] { return beats(runs.seen, known) || (known.was_busy && !runs.was_busy); };
  if (!is_in_doubt() || nvtx_tool_attached()) return known;
  if (const std::optional<Ceilings> earlier = cached())
    raise_to(*earlier, 1, known);  // Another run may have been first.
  if (!is_in_doubt()) return known;
  try {
    raise_to(measure(), kClearlyHigher, known);
  } catch (const Error& error) {  // The model may have left too little memory.
    note_(fmt::format("the ceilings could not be measured again: {}", error.what()));
  }
  raise_to({runs.proven.flops_per_second, runs.proven.bytes_per_second, utc_date(), known.was_busy}, 1, known);
  keep(known);
  return known;
}

// The first try may only have met a moment's work of another process.
Ceilings CeilingKeeper::measure() const {
  if (measure_) return measure_();
  const Ceilings first = measure_once(device_, precision_);
  return first.was_busy ? measure_once(device_, precision_) : first;
}

void CeilingKeeper::keep(const Ceilings& ceilings) const {
  if (ceilings.was_busy || nvtx_tool_attached()) return;  // A profiler may have slowed them.
  Json json{{"schema", kCeilingSchema}, {"device", identity_}};
  json.update(json_of(ceilings));
  try {
    make_folder(file_.parent_path());
    write_file(file_, to_text(json, 1));
  } catch (const Error& error) {
    note_(fmt::format("the ceilings are not cached: {} FLOORLINE_CACHE names another folder.", error.what()));
  }
}

}  // namespace floorline
