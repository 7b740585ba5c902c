#include "weights/checkpoint.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/inner_path.h"
#include "base/json_file.h"
#include "weights/model_file_contents.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSingleFile = "model.safetensors";
constexpr std::string_view kShardIndex = "model.safetensors.index.json";
constexpr size_t kValuesPerPiece = 1 << 15;

std::atomic<bool> takes_snapshots = true;

bool is_readable(const StoredTensor& tensor) {
  return tensor.dtype == DType::kF32 || tensor.dtype == DType::kF16 || tensor.dtype == DType::kBF16;
}

struct WeightsFile {
  explicit WeightsFile(const fs::path& path) : contents(path), tensors(read_safetensors_header(contents)) {
    if (takes_snapshots) contents.take_snapshot();
  }

  void read(const StoredTensor& tensor, int64_t first, std::span<float> values) const {
    const size_t value_bytes = size_of(*tensor.dtype);
    const int64_t offset = tensor.begin + first * value_bytes;
    if (tensor.dtype == DType::kF32) return contents.read(offset, std::as_writable_bytes(values));
    std::vector<std::byte> piece;
    for (size_t done = 0; done < values.size(); done += kValuesPerPiece) {
      const size_t count = std::min(kValuesPerPiece, values.size() - done);
      piece.resize(count * value_bytes);
      contents.read(offset + done * value_bytes, piece);
      convert_to_float(*tensor.dtype, piece.data(), &values[done], count);
    }
  }

  FrozenFile contents;
  StoredTensors tensors;
};

class Checkpoint final : public WeightSource {
 public:
  explicit Checkpoint(fs::path state_dict) : source_(std::move(state_dict)) {}

  Checkpoint(fs::path source, const std::string& base_prefix)
      : source_(std::move(source)), prefix_(base_prefix + "."), config_(source_.parent_path() / "config.json") {}

  void add_module(const std::string& module, const fs::path& path) {
    const WeightsFile& file = open(path);
    for (const auto& [name, tensor] : file.tensors)
      stored_[fmt::format("{}.{}", module, name)] = {&file, &name, &tensor};
  }

  void add_all(const fs::path& path) {
    for (const auto& named : open(path).tensors) add(path, named.first);
  }

  // An index may list a tied weight that no shard stores, so a tensor is missed only when it is asked for.
  void add(const fs::path& path, const std::string& name) {
    const WeightsFile& file = open(path);
    const auto found = file.tensors.find(name);
    if (found == file.tensors.end()) return;
    const Stored stored{&file, &found->first, &found->second};
    const auto place = stored_.try_emplace(plain_name(name), stored).first;
    if (name.starts_with(prefix_)) place->second = stored;  // A bare name beside it belongs to a custom head.
  }

  bool has(const Parameter& parameter) const override { return find(parameter) != nullptr; }

  void check(const Parameter& parameter) const override {
    const Stored* stored = find(parameter);
    if (!stored && config_.empty())
      fail("{}: tensor \"{}\" is missing. Use the state_dict of this very net.", source_.string(),
           parameter.names.front());
    if (!stored)
      fail("{}: tensor \"{}\" is missing. Use weights that were saved with the layers in {} and with this head.",
           source_.string(), parameter.names.front(), config_);
    const StoredTensor& tensor = *stored->tensor;
    const std::string subject = fmt::format("{}: tensor \"{}\"", stored->file->contents.path().string(), *stored->name);
    if (!is_readable(tensor))
      fail("{}: expected F32, F16 or BF16, found {}. Save the model unquantized, in one of these.", subject,
           tensor.dtype ? tensor.dtype_name : excerpt(tensor.dtype_name));
    if (tensor.shape != parameter.shape && config_.empty())
      fail("{}: expected shape {}, found {}. Use the state_dict of this very net.", subject, to_string(parameter.shape),
           to_string(tensor.shape));
    if (tensor.shape != parameter.shape)
      fail("{}: expected shape {} from {}, found {}. Use the config.json that came with these weights.", subject,
           to_string(parameter.shape), config_, to_string(tensor.shape));
  }

  void read(const Parameter& parameter, int64_t first, std::span<float> values) const override {
    const Stored* stored = find(parameter);
    if (!stored || first < 0 || first + std::ssize(values) > element_count(stored->tensor->shape))
      throw std::logic_error("read outside the stored " + parameter.names.front());
    stored->file->read(*stored->tensor, first, values);
  }

  bool stores_apart(const Parameter& own, const Parameter& tied) const override {
    const Stored *a = find(own), *b = find(tied);
    return a && b && a != b && !hold_the_same(*a, *b);
  }

  std::vector<std::string> tensors_besides(const std::vector<Parameter>& used) const override {
    std::set<std::string> wanted;
    for (const Parameter& parameter : used)
      for (const std::string& name : parameter.names) wanted.insert(plain_name(name));
    std::vector<std::string> others;
    for (const auto& [name, stored] : stored_)
      if (!wanted.contains(name)) others.push_back(name);
    return others;
  }

 private:
  struct Stored {
    const WeightsFile* file;
    const std::string* name;
    const StoredTensor* tensor;
  };

  static bool hold_the_same(const Stored& a, const Stored& b) {
    if (a.tensor->shape != b.tensor->shape || !is_readable(*a.tensor) || !is_readable(*b.tensor)) return false;
    std::vector<float> of_a, of_b;
    const int64_t size = element_count(a.tensor->shape);
    for (int64_t first = 0; first < size; first += kValuesPerPiece) {
      for (std::vector<float>* piece : {&of_a, &of_b}) piece->resize(std::min<int64_t>(kValuesPerPiece, size - first));
      a.file->read(*a.tensor, first, of_a);
      b.file->read(*b.tensor, first, of_b);
      if (of_a != of_b) return false;
    }
    return true;
  }

  const WeightsFile& open(const fs::path& path) { return files_.try_emplace(path, path).first->second; }

  // One spelling for all the names of a parameter.
  std::string plain_name(std::string name) const {
    if (name.starts_with(prefix_)) name.erase(0, prefix_.size());
    if (name.ends_with("LayerNorm.gamma")) name.replace(name.rfind('.'), name.npos, ".weight");
    if (name.ends_with("LayerNorm.beta")) name.replace(name.rfind('.'), name.npos, ".bias");
    return name;
  }

  const Stored* find(const Parameter& parameter) const {
    for (const std::string& name : parameter.names)
      if (const auto found = stored_.find(plain_name(name)); found != stored_.end()) return &found->second;
    return nullptr;
  }

  fs::path source_;  // The single file, or the index.
  std::string prefix_;
  std::string config_;  // For messages. A state_dict has none.
  std::map<fs::path, WeightsFile> files_;
  std::map<std::string, Stored> stored_;  // By plain name.
};

void add_shards(const ModelFiles& files, const fs::path& index_path, Checkpoint& checkpoint) {
  const nlohmann::json index = read_model_json(index_path);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object())
    fail("{}: expected a \"weight_map\" from tensor names to files, found {}.", index_path.string(), excerpt(index));
  for (const auto& [name, shard] : weight_map->items()) {
    if (!shard.is_string() || !is_inner_path(shard.get<std::string>()))
      fail("{}: tensor {}: expected the name of a file in the same folder, found {}.", index_path.string(),
           excerpt(name), excerpt(shard));
    const std::optional<fs::path> path = files.find(shard.get<std::string>());
    if (!path)
      fail("{}. {} lists it as a shard: fetch it too.", files.lacks(shard.get<std::string>()),
           index_path.filename().string());
    checkpoint.add(*path, name);
  }
}

void refuse_pickles(const ModelFiles& files) {
  for (const std::string_view pickle : {"pytorch_model.bin", "pytorch_model.bin.index.json"})
    if (files.has(pickle))
      fail(
          "{}. Its {} is in PyTorch's pickle format, which can run code and is never read. To convert it, load the "
          "model in transformers and call save_pretrained(FOLDER).",
          files.lacks(kSingleFile), pickle);
}

// The single file, or the index.
fs::path find_weights(const ModelFiles& files, const std::string& named) {
  if (!named.empty()) {
    if (const std::optional<fs::path> path = files.find(named)) return *path;
    fail("{}, which its config names under \"transformers_weights\".", files.lacks(named));
  }
  for (const std::string_view file : {kSingleFile, kShardIndex})
    if (const std::optional<fs::path> path = files.find(file)) return *path;
  refuse_pickles(files);
  fail("{}.", files.lacks(fmt::format("{} or {}", kSingleFile, kShardIndex)));
}

}  // namespace

void read_weights_in_place() { takes_snapshots = false; }

std::unique_ptr<WeightSource> open_checkpoint(const ModelFiles& files, const std::string& base_prefix,
                                              const CheckpointParts& parts) {
  const fs::path path = find_weights(files, parts.file);
  auto checkpoint = std::make_unique<Checkpoint>(path, base_prefix);
  path.extension() == ".json" ? add_shards(files, path, *checkpoint) : checkpoint->add_all(path);
  for (const auto& [module, own_files] : parts.modules) {
    const std::optional<fs::path> own = own_files->find(kSingleFile);
    if (!own) {
      refuse_pickles(*own_files);
      fail("{}, which modules.json needs.", own_files->lacks(kSingleFile));
    }
    checkpoint->add_module(module, *own);
  }
  return checkpoint;
}

std::unique_ptr<WeightSource> open_state_dict(const fs::path& path) {
  auto checkpoint = std::make_unique<Checkpoint>(path);
  checkpoint->add_all(path);
  return checkpoint;
}

}  // namespace floorline
