#include "kernels/workbench/tuning_cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/json_file.h"
#include "base/names.h"
#include "base/open_file.h"
#include "base/whole_file.h"
#include "kernels/cpu/bf16_unit.h"
#include "kernels/workbench/bucket.h"
#include "kernels/workbench/shape_text.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

using Versions = std::map<std::string, std::string>;

constexpr int kTuningSchema = 1;

// A unit for bf16 that the user chose need not be the processor's own.
std::string name_device(const DeviceInfo& device) {
  if (device.kind == DeviceKind::kCuda)
    return fmt::format("{}, {} multiprocessors", device.name, device.multiprocessors);
  const std::string name = fmt::format("{}, {} threads", device.name, device.threads);
  return cpu::bf16_unit_asked_for().empty()
             ? name
             : fmt::format("{}, bf16 {}", name, name_in(cpu::kBf16UnitNames, device.bf16_unit));
}

// "tuning-amd-epyc-2-threads.json"
std::string file_name_for(std::string_view device) {
  std::string name = "tuning-";
  for (const unsigned char letter : lower_case(device)) {
    if (std::isalnum(letter)) {
      name += static_cast<char>(letter);
    } else if (name.back() != '-') {
      name += '-';
    }
  }
  return name + ".json";
}

// Held until it is destroyed, or the process ends. Where a file system has no locks, a race costs only some entries,
// since the file is replaced whole.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder) : file_(folder / "tuning.lock", O_RDWR | O_CREAT) {
    flock(file_.descriptor(), LOCK_EX);
  }

 private:
  OpenFile file_;
};

TuningCache::Entries entries_in(const nlohmann::json& file) {
  TuningCache::Entries entries;
  for (const auto& [key, times] :
       file.at("times_us").get<std::map<std::string, std::map<std::string, nlohmann::json>>>())
    for (const auto& [label, time] : times) {
      const double us = time.is_null() ? INFINITY : time.get<double>();
      if (us <= 0) fail("a time is not positive");
      entries[key][label] = us;
    }
  return entries;
}

std::vector<TuningCache::Neighbour> neighbours_in(const TuningCache::Entries& entries, const Op& op) {
  const std::string key = shape_key(op), start = std::string(name_of(op)) + '(';
  const Bucket bucket = bucket_of(op);
  std::multimap<double, TuningCache::Neighbour> by_distance;
  for (auto entry = entries.lower_bound(start); entry != entries.end() && entry->first.starts_with(start); ++entry) {
    if (entry->first == key) {
      by_distance.insert({-1, {entry->second, true}});
    } else if (const std::optional<Bucket> other = bucket_of(op, entry->first); other && other->name == bucket.name) {
      by_distance.insert({std::abs(std::log(other->batch_volume / bucket.batch_volume)), {entry->second}});
    }
  }
  std::vector<TuningCache::Neighbour> neighbours;
  neighbours.reserve(by_distance.size());
  for (auto& [distance, neighbour] : by_distance) neighbours.push_back(std::move(neighbour));
  return neighbours;
}

}  // namespace

TuningCache::TuningCache(const fs::path& folder, const Device& device, KernelOptions kernel_options, Warn warn,
                         std::span<const EmbeddedFile> tables)
    : device_(name_device(device.info()) + (kernel_options.overlaps ? ", pdl" : "")),
      file_(folder / file_name_for(device_)),
      warn_(std::move(warn)) {
  std::string with_versions = device_;
  for (const auto& [name, version] : device.versions()) {
    versions_[name] = version;
    with_versions += ' ' + version;
  }
  file_for_versions_ = folder / file_name_for(with_versions);
  for (const EmbeddedFile& table : tables)
    if (table.name == file_name_for(device_)) read_table(table);

  std::error_code absent;
  if (fs::exists(file_for_versions_, absent)) file_ = file_for_versions_;
  if (!fs::exists(file_, absent)) return;
  std::optional<FolderLock> lock;
  if (access(folder.c_str(), W_OK) == 0) lock.emplace(folder);
  read();
}

KernelTimes TuningCache::find(const Op& op) const {
  const auto found = entries_.find(shape_key(op));
  return found == entries_.end() ? KernelTimes() : found->second;
}

std::vector<TuningCache::Neighbour> TuningCache::find_in_bucket(const Op& op) const {
  std::vector<Neighbour> neighbours = neighbours_in(entries_, op);
  std::ranges::move(neighbours_in(table_, op), std::back_inserter(neighbours));
  return neighbours;
}

void TuningCache::store(const Op& op, const KernelTimes& times) {
  const auto enter = [&] {
    for (const auto& [label, us] : times) entries_[shape_key(op)][label] = us;
  };
  enter();
  make_folder(file_.parent_path());
  const FolderLock lock(file_.parent_path());
  read();
  enter();
  const nlohmann::json json{
      {"schema", kTuningSchema}, {"device", device_}, {"versions", versions_}, {"times_us", entries_}};
  write_file(file_, json.dump(1) + '\n');
}

void TuningCache::read() {
  std::error_code absent;
  if (!fs::exists(file_, absent)) return;
  try {
    const nlohmann::json json = read_json(file_);
    if (json.at("schema").get<double>() > kTuningSchema) return set_aside("stale", "a newer floorline wrote it");
    const auto versions = json.at("versions").get<Versions>();
    // The command and Python may load different copies of a library, and would set each other's file aside for ever.
    if (versions != versions_ && std::exchange(file_, file_for_versions_) != file_for_versions_) return read();
    if (versions != versions_)
      return set_aside("stale", fmt::format("it was filled with {}, and this is {}", json.at("versions").dump(),
                                            nlohmann::json(versions_).dump()));

    Entries stored = entries_in(json);
    stored.merge(entries_);
    entries_ = std::move(stored);
  } catch (const std::exception&) {
    set_aside("damaged", "it is damaged");
  }
}

// Another version of a library has other algorithms, so none of its times holds. Its variant is named as its version
// is.
void TuningCache::read_table(const EmbeddedFile& table) {
  try {
    const nlohmann::json json = nlohmann::json::parse(table.text);
    if (json.at("schema") != kTuningSchema) fail("expected schema {}", kTuningSchema);
    auto versions = json.at("versions").get<Versions>();
    table_ = entries_in(json);
    const auto is_of_another_version = [&](const auto& time) {
      const auto here = versions_.find(time.first.substr(0, time.first.find(':')));
      return here != versions_.end() && versions[here->first] != here->second;
    };
    for (auto& [key, times] : table_) std::erase_if(times, is_of_another_version);
  } catch (const std::exception& error) {
    warn_(fmt::format("ignoring the shipped table {}, since it is damaged: {}", table.name, error.what()));
  }
}

void TuningCache::set_aside(std::string_view ending, std::string_view reason) const {
  const std::string aside = fmt::format("{}.{}", file_.string(), ending);
  std::error_code error;
  fs::rename(file_, aside, error);
  warn_(error ? fmt::format("ignoring the tuning cache {}, since {}", file_.string(), reason)
              : fmt::format("set the tuning cache aside as {}, since {}", aside, reason));
}

}  // namespace floorline
