#include "weights/hub/update.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/inner_path.h"
#include "weights/hub/snapshot.h"
#include "weights/model_file_contents.h"

namespace floorline::hub {
namespace {

constexpr std::string_view kWeights = "model.safetensors", kWeightsIndex = "model.safetensors.index.json";
constexpr std::string_view kPickle = "pytorch_model.bin", kPickleIndex = "pytorch_model.bin.index.json";

// Above any tokenizer file. What is larger and not safetensors is another framework's weights.
constexpr int64_t kMostSmallFileBytes = 64 << 20;

class Updater {
 public:
  explicit Updater(const Update& update)
      : update_(update), cache_(update.caches.front()), snapshot_(update.remote, {cache_}, update.new_commit) {}

  // Whether the new snapshot now stands in for the old one.
  bool fetch_counterparts() {
    FileNames cached, absent;
    for (const Cache& cache : update_.caches) {
      cached.merge(cache.files_of(update_.old_commit));
      absent.merge(cache.absent_files_of(update_.old_commit));
    }
    bool is_whole = true;
    for (const std::string& file : cached) is_whole &= bring(file, file.ends_with(".safetensors")) != Outcome::kLeft;
    // An offline run has to know of these too: a tokenizer.json that was added changes the ids.
    for (const std::string& file : absent)
      if (file != kWeights) bring(file, false);

    const bool had_safetensors = cached.contains(kWeights) || cached.contains(kWeightsIndex);
    const bool had_pickle = cached.contains(kPickle) || cached.contains(kPickleIndex);
    const bool has_pickle = snapshot_.find_cached(kPickle).has_value();
    if (had_safetensors || (had_pickle && !has_pickle)) is_whole &= bring_weights();
    return is_whole;
  }

 private:
  enum class Outcome { kCached, kAbsent, kLeft };

  Outcome bring(std::string_view file, bool may_be_large) {
    if (snapshot_.find_cached(file)) return Outcome::kCached;
    if (snapshot_.absence(file) >= Absence::kLikely) return Outcome::kAbsent;
    const std::optional<Blob> blob = snapshot_.describe(file);
    if (!blob) return Outcome::kAbsent;
    const bool is_wanted = may_be_large || blob->size_bytes <= kMostSmallFileBytes;
    if (!is_wanted && !std::filesystem::exists(cache_.blob_path(blob->etag))) return Outcome::kLeft;
    snapshot_.fetch(file, *blob, update_.progress);
    return Outcome::kCached;
  }

  // They may have been converted or sharded anew, and so have other names than before.
  bool bring_weights() {
    if (bring(kWeights, true) == Outcome::kCached) return true;
    if (bring(kWeightsIndex, true) != Outcome::kCached) return false;
    const nlohmann::json index = read_model_json(*snapshot_.find_cached(kWeightsIndex));
    const auto shards = index.find("weight_map");
    return shards != index.end() && std::ranges::all_of(*shards, [&](const nlohmann::json& shard) {
             return shard.is_string() && is_inner_path(shard.get<std::string>()) &&
                    bring(shard.get<std::string>(), true) == Outcome::kCached;
           });
  }

  const Update& update_;
  const Cache& cache_;
  Snapshot snapshot_;
};

}  // namespace

void carry_out(const Update& update) {
  const Cache& cache = update.caches.front();
  cache.add_snapshot(update.new_commit);  // A read-only cache fails here, before any request.
  if (Updater(update).fetch_counterparts()) cache.add_revision(update.revision, update.new_commit);
}

bool has_safetensors(const Cache& cache, const std::string& commit) {
  return cache.find(commit, kWeights) || cache.find(commit, kWeightsIndex);
}

}  // namespace floorline::hub
