#pragma once

#include <functional>
#include <memory>

#include "bench/input/image_file.h"
#include "bench/input/input.h"
#include "bench/input/text_file.h"
#include "engine/answer/answer.h"
#include "engine/models/source.h"

namespace floorline {

// The texts on the command line, or those in the --input file.
std::unique_ptr<TextReader> open_texts(const InputChoice& input);

struct Workload {
  Batch batch;
  Texts texts;
  std::vector<int64_t> classes;  // The right one for each input, if a file of images or tensors gives them.
  double read_us = 0;
  double tokenize_us = 0;

  std::pair<int, int> shape() const;  // Its sequences and their length. An image is one token.
};

struct Batching {
  size_t texts = 1;    // In a batch, unless --batch says otherwise.
  int new_tokens = 0;  // That each input must leave room for.
  bool trains = false;
  bool is_saved = false;  // Then texts must make one batch.
  std::function<void(std::string_view)> note;
};

// The batches that were asked for: texts, images, a --tensors file, or random input at each of --batch and --seq.
class Workloads {
 public:
  Workloads(const InputChoice& input, const ModelSource& source, const Network& network, const Batching& batching);

  std::optional<Workload> next();
  bool exhausted() const;

  // The sequences and the length of each batch, if they are random. Their sizes are checked only as each is made.
  const std::vector<std::pair<int, int>>& shapes() const { return shapes_; }

 private:
  void list_shapes();
  Workload next_texts();
  Workload next_images();
  Workload next_tensors() const;

  const InputChoice& input_;
  const Network& network_;
  std::vector<std::pair<int, int>> shapes_;
  size_t taken_ = 0;
  size_t inputs_per_batch_;
  Batching batching_;
  bool has_made_up_labels_ = false;
  std::optional<ImageFile> images_;
  std::unique_ptr<Tokenizer> tokenizer_;
  std::unique_ptr<TextReader> reader_;
  std::optional<TextInput> upcoming_;
  std::optional<TextQueue> queue_;
};

}  // namespace floorline
