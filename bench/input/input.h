#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/input/random_batch.h"

namespace floorline {

// What a model is given: texts, a file, tensors, or else random input at each of some shapes.
struct InputChoice {
  std::vector<std::string> texts, pairs;
  std::optional<std::string> prompt_name;
  std::string file, labels_file, tensors_file;
  std::vector<std::string> columns;
  bool truncate = false;
  std::vector<int> batch_sizes, lengths;
  RandomExtras random;

  bool has_texts_or_file() const { return !texts.empty() || !file.empty(); }
  bool is_random() const { return !has_texts_or_file() && tensors_file.empty(); }
};

}  // namespace floorline
