#include "weights/hub/checkpoint_files.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "base/error.h"
#include "base/json_file.h"
#include "base/whole_file.h"
#include "weights/hub/name.h"
#include "weights/hub/settings.h"

namespace floorline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWeightsNames[] = {
    "model.safetensors", "model[.-]*.safetensors", "*.safetensors.index*.json", "adapter_model.*", "pytorch_model*",
    "tf_model*.h5",      "flax_model*.msgpack",    "openvino_model*",           "*.onnx",          "*.gguf"};

constexpr std::string_view kSettingsNames[] = {"config.json",
                                               "config.[0-9]*.json",
                                               "generation_config.json",
                                               "adapter_config.json",
                                               "*processor_config.json",
                                               "quantiz*_config.json",
                                               "tokenizer.json",
                                               "tokenizer.[0-9]*.json",
                                               "tokenizer_config.json",
                                               "special_tokens_map.json",
                                               "added_tokens.json",
                                               "vocab.txt",
                                               "vocab.json",
                                               "merges.txt",
                                               "tekken.json",
                                               "*.model",
                                               "chat_template.*",
                                               "modules.json",
                                               "config_sentence_transformers.json",
                                               "sentence_*_config.json",
                                               "router_config.json",
                                               "README.md",
                                               "*.py"};

constexpr std::string_view kSubfolderNames[] = {"[0-9]*_[A-Z]*", "additional_chat_templates", "onnx", "openvino"};
constexpr std::string_view kHubRepositoryNames[] = {"models--*"};
constexpr std::string_view kShardIndexNames[] = {"*.index*.json"};

bool has_name_in(const fs::path& path, std::span<const std::string_view> patterns) {
  const auto matches = [&](std::string_view pattern) {
    return fnmatch(std::string(pattern).c_str(), path.filename().c_str(), 0) == 0;
  };
  return std::ranges::any_of(patterns, matches);
}

bool has_checkpoint_name(const fs::path& file) {
  return has_name_in(file, kWeightsNames) || has_name_in(file, kSettingsNames);
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code unreadable;
  for (fs::directory_iterator entry(folder, unreadable); entry != fs::directory_iterator(); entry.increment(unreadable))
    entries.push_back(entry->path());
  return entries;
}

// Null for a file that cannot be read: whatever loads the model says why.
nlohmann::json json_or_null(const fs::path& file) {
  try {
    std::error_code absent;
    return fs::is_regular_file(file, absent) ? read_json(file) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

const nlohmann::json& member_of(const nlohmann::json& object, const char* key) {
  static const nlohmann::json kNull;
  return object.contains(key) ? object[key] : kNull;
}

// Where a checkpoint's files are, and which of them are known by name.
struct CheckpointLayout {
  std::set<fs::path> folders;
  std::set<fs::path> files;  // Those that are there, and those that another names.

  void add_checkpoint(const fs::path& top) {
    add_folder(top);
    for (const fs::path& entry : entries_in(top))
      if (has_name_in(entry, kSubfolderNames)) add_folder(entry);
    for (const nlohmann::json& module : json_or_null(top / "modules.json"))
      if (const nlohmann::json& path = member_of(module, "path"); path.is_string() && !path.get<std::string>().empty())
        add_folder(top / path.get<std::string>());
  }

  void add_folder(const fs::path& folder) {
    if (!folders.insert(folder).second) return;
    const auto add_named = [&](const nlohmann::json& name) {
      if (name.is_string()) files.insert(folder / name.get<std::string>());
    };
    for (const fs::path& entry : entries_in(folder))
      if (has_checkpoint_name(entry)) files.insert(entry);
    add_named(member_of(json_or_null(folder / "config.json"), "transformers_weights"));
    for (const fs::path& file : std::set(files)) {
      if (!has_name_in(file, kShardIndexNames)) continue;
      const nlohmann::json index = json_or_null(file);
      for (const nlohmann::json& shard : member_of(index, "weight_map")) add_named(shard);
    }
  }

  void add_cached(const hub::Name& name) {
    for (std::string repository : hub::spellings_of(name.repository)) {
      if (const size_t slash = repository.find('/'); slash != repository.npos) repository.replace(slash, 1, "--");
      const fs::path cached = hub::cache_root() / ("models--" + repository);
      for (const fs::path& snapshot : entries_in(cached / "snapshots")) add_checkpoint(snapshot);
      for (const fs::path& blob : entries_in(cached / "blobs")) files.insert(blob);
    }
  }

  void add_model(const std::string& model) {
    std::error_code absent;
    if (fs::is_directory(model, absent)) return add_checkpoint(model);
    if (fs::exists(model, absent)) {
      files.insert(model);
      if (model.ends_with(".json")) add_checkpoint(fs::absolute(model).parent_path());  // It has the tokenizer.
    } else if (const std::optional<hub::Name> name = hub::parse_name(model)) {
      add_cached(*name);
    }
  }

  bool holds(const fs::path& file) const {
    std::error_code absent;
    const auto is_beside = [&](const fs::path& folder) { return fs::equivalent(folder, file.parent_path(), absent); };
    const auto is_it = [&](const fs::path& own) {
      return own.filename() == file.filename() && is_beside(fs::absolute(own).parent_path());
    };
    return (has_checkpoint_name(file) && std::ranges::any_of(folders, is_beside)) || std::ranges::any_of(files, is_it);
  }
};

bool is_checkpoint(const fs::path& folder) {
  return !member_of(json_or_null(folder / "config.json"), "model_type").is_null();
}

// Only a snapshot may hold a file of the user's.
bool is_hub_bookkeeping(const fs::path& file) {
  const auto repository = std::find_if(file.begin(), file.end(),
                                       [](const fs::path& part) { return has_name_in(part, kHubRepositoryNames); });
  if (std::distance(repository, file.end()) < 3) return false;
  const fs::path& part = *std::next(repository);
  return part == "blobs" || part == "refs" || part == ".no_exist";
}

}  // namespace

std::vector<fs::path> files_of_model(const std::string& model) {
  CheckpointLayout layout;
  layout.add_model(model);
  return {layout.files.begin(), layout.files.end()};
}

bool is_checkpoint_file(const fs::path& file, const std::vector<std::string>& models) {
  CheckpointLayout layout;
  for (const std::string& model : models) layout.add_model(model);
  const fs::path as_named = fs::weakly_canonical(fs::absolute(file).parent_path()) / file.filename();
  return std::ranges::any_of(std::array{as_named, destination_of(file)}, [&](const fs::path& path) {
    for (const fs::path& folder : {path.parent_path(), path.parent_path().parent_path()})
      if (is_checkpoint(folder)) layout.add_checkpoint(folder);
    return is_hub_bookkeeping(path) || layout.holds(path);
  });
}

}  // namespace floorline
