#include "bench/input/workloads.h"

#include <algorithm>
#include <utility>

#include "base/naming.h"
#include "bench/input/labels.h"
#include "engine/runtime/generator.h"
#include "weights/safetensors.h"

namespace floorline {
namespace {

constexpr int kDefaultLength = 16;
constexpr int kDefaultImages = 64;

class ArgumentReader : public TextReader {
 public:
  explicit ArgumentReader(const InputChoice& input) : input_(input) {}

  std::optional<TextInput> next() override {
    const std::vector<std::string>&texts = input_.texts, &pairs = input_.pairs;
    if (taken_ == std::max(texts.size(), pairs.size())) return std::nullopt;
    const bool is_shared = pairs.size() > texts.size();  // One query, for each of several passages.
    TextInput text{.text = texts[is_shared ? 0 : taken_],
                   .origin = fmt::format("{} {}", is_shared ? "pair" : "text", taken_ + 1)};
    if (!pairs.empty()) text.pair = pairs[taken_];
    ++taken_;
    return text;
  }

 private:
  const InputChoice& input_;
  size_t taken_ = 0;
};

// Ids need no tokenizer, but with one, what is made of them can be shown as text.
std::unique_ptr<Tokenizer> tokenizer_if_any(const ModelSource& source) {
  try {
    return load_tokenizer(source, {});
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace

std::pair<int, int> Workload::shape() const {
  const Tensor* ids = find_tensor(batch, "input_ids");
  if (!ids) return {find_tensor(batch, "pixel_values")->shape()[0], 1};
  return {ids->shape()[0], ids->shape()[1]};
}

std::unique_ptr<TextReader> open_texts(const InputChoice& input) {
  if (input.file.empty()) return std::make_unique<ArgumentReader>(input);
  return open_text_file(input.file, input.columns);
}

Workloads::Workloads(const InputChoice& input, const ModelSource& source, const Network& network,
                     const Batching& batching)
    : input_(input),
      network_(network),
      inputs_per_batch_(!input.batch_sizes.empty() ? input.batch_sizes.front()
                        : network.images           ? kDefaultImages
                                                   : batching.texts),
      batching_(batching) {
  if (batching_.new_tokens > 0) check_can_generate(1, batching_.new_tokens, network);
  if (network.images && (!input.texts.empty() || !input.columns.empty()))
    fail("{} takes images, not text. Give it an IDX file with --input, or pixel_values with --tensors.", source.name());
  if (!network.images && !input.labels_file.empty())
    fail("--labels is for images. Give texts their labels in a column named \"label\".");

  if ((input.random.labels || batching.trains) && !network.target)
    fail("{}: this head has no loss. Choose another with --head.", batching.trains ? "--backward" : "--loss");

  if (!input.has_texts_or_file()) {
    list_shapes();
    if (network.generates() && !input.tensors_file.empty()) tokenizer_ = tokenizer_if_any(source);
  } else if (network.images) {
    images_.emplace(input.file, input.labels_file.empty() ? labels_beside(input.file) : input.labels_file,
                    *network.images, std::ssize(network.labels));
    check_batch_size(std::min<int64_t>(inputs_per_batch_, images_->images_left()), 1, network);
  } else {
    tokenizer_ = load_tokenizer(source, network.text);
    queue_.emplace(
        *tokenizer_, network,
        TextOptions{.truncate = input.truncate, .new_tokens = batching_.new_tokens, .prompt_name = input.prompt_name});
    reader_ = open_texts(input);
    upcoming_ = reader_->next();
    if (!upcoming_) fail("{} holds no texts.", input.file);
  }
}

// They are checked now, and not after minutes spent on the shapes before them.
void Workloads::list_shapes() {
  const auto or_default = [](const std::vector<int>& sizes, int size) {
    return sizes.empty() ? std::vector{size} : sizes;
  };
  const std::vector<int> lengths =
      network_.images
          ? std::vector{1}
          : or_default(input_.lengths, std::min(kDefaultLength, network_.longest_prompt(batching_.new_tokens)));
  for (const int sequences : or_default(input_.batch_sizes, network_.images ? kDefaultImages : 1))
    for (const int length : lengths) {
      check_batch_size(1, length, network_);
      if (batching_.new_tokens > 0) check_can_generate(length, batching_.new_tokens, network_);
      shapes_.emplace_back(sequences, length);
    }
}

bool Workloads::exhausted() const {
  if (images_) return images_->images_left() == 0;
  return reader_ ? !upcoming_ && queue_->waiting_rows() == 0 : taken_ == shapes_.size();
}

std::optional<Workload> Workloads::next() {
  if (exhausted()) return std::nullopt;
  if (images_ || reader_) {
    Workload workload = images_ ? next_images() : next_texts();
    if (batching_.trains && !add_training_labels(workload.batch, workload.texts, workload.classes, network_) &&
        !std::exchange(has_made_up_labels_, true))
      batching_.note("the input has no labels for this head, so the loss is against random ones");
    return workload;
  }
  const auto [sequences, length] = shapes_[taken_++];
  if (!input_.tensors_file.empty()) return next_tensors();
  return Workload{.batch = random_batch(network_, sequences, length,
                                        {input_.random.mask, input_.random.labels || batching_.trains})};
}

Workload Workloads::next_images() {
  const int64_t begin_ns = now_ns();
  Images images = images_->read(static_cast<int64_t>(inputs_per_batch_));
  Workload workload{.classes = {images.labels.begin(), images.labels.end()}};
  workload.batch.emplace("pixel_values", std::move(images.pixel_values));
  workload.read_us = Span{begin_ns, now_ns()}.us();
  return workload;
}

Workload Workloads::next_tensors() const {
  Workload workload{.batch = read_safetensors(input_.tensors_file), .texts = {.tokenizer = tokenizer_.get()}};
  naming(input_.tensors_file, [&] {
    check_batch(workload.batch, network_);
    if (batching_.trains) check_can_train(workload.batch, network_);
  });
  const Tensor* labels = find_tensor(workload.batch, "labels");
  if (labels && network_.target->rows == Rows::kSequences && network_.target->criterion == Criterion::kCrossEntropy)
    for (int64_t i = 0; i < labels->size(); ++i) workload.classes.push_back(labels->integer(i));
  return workload;
}

Workload Workloads::next_texts() {
  Workload workload;
  for (; upcoming_ && queue_->waiting_rows() < inputs_per_batch_; upcoming_ = reader_->next())
    workload.tokenize_us += time_us([&] { queue_->add(std::move(*upcoming_)); });
  workload.texts = queue_->take(inputs_per_batch_);
  if (!exhausted() && batching_.is_saved)
    fail("--save holds one batch, and these texts make several. Leave out --batch.");
  workload.batch = workload.texts.batch(network_);
  return workload;
}

}  // namespace floorline
