#include "bench/measure/ceiling_cache.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/cache_folder.h"
#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "bench/measure/result.h"

namespace floorline {
namespace {

constexpr int kCeilingSchema = 2;

// All that its ceilings depend on. The CPU computes in fp32 at every precision.
std::string identify(const Device& device, Precision precision) {
  const DeviceInfo& info = device.info();
  std::string text = info.kind == DeviceKind::kCpu
                         ? fmt::format("{}, {} threads, {} bytes of cache", info.name, info.threads, info.cache_bytes)
                         : fmt::format("{}, {} multiprocessors, {}", info.name, info.multiprocessors,
                                       name_in(kPrecisionNames, precision));
  for (const auto& [name, version] : device.versions()) text += fmt::format(", {} {}", name, version);
  return text;
}

}  // namespace

CeilingCache::CeilingCache(const Device& device, Precision precision)
    : device_(identify(device, precision)),
      file_(cache_folder() / fmt::format("ceilings-{:016x}.json", std::hash<std::string>()(device_))) {}

std::optional<Ceilings> CeilingCache::read() const {
  try {
    const nlohmann::json json = read_json(file_);
    const Ceilings ceilings{json.at("flops_per_second"), json.at("bytes_per_second"), json.at("date")};
    const bool is_sound = json.at("schema") == kCeilingSchema && json.at("device") == device_ &&
                          ceilings.flops_per_second >= 1e6 && ceilings.bytes_per_second >= 1e6;
    return is_sound ? std::optional(ceilings) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;  // Measuring again takes a fraction of a second.
  }
}

void CeilingCache::write(const Ceilings& ceilings) const {
  const nlohmann::json json{{"schema", kCeilingSchema},
                            {"device", device_},
                            {"flops_per_second", ceilings.flops_per_second},
                            {"bytes_per_second", ceilings.bytes_per_second},
                            {"date", ceilings.date}};
  make_folder(file_.parent_path());
  write_file(file_, json.dump(1) + '\n');
}

}  // namespace floorline
