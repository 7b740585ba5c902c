#pragma once

// Include <floorline/floorline.h>, which has these as floorline::Model and so on.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace floorline::v1 {

// Dense row-major values, in one of the two lists.
struct Array {
  std::vector<int64_t> shape = {};
  std::vector<int64_t> integers = {};
  std::vector<float> floats = {};
};

// Under PyTorch's names, such as "input_ids" and "logits".
using Arrays = std::map<std::string, Array>;

// UTF-8, with a second text if it is a pair.
struct Text {
  Text(const char* first) : text(first) {}
  Text(std::string first) : text(std::move(first)) {}
  Text(std::string first, std::string second) : text(std::move(first)), pair(std::move(second)) {}

  std::string text;
  std::optional<std::string> pair;
};

struct Answer {
  std::string label;  // A classifier's.
  std::string text;   // What was generated, or the answer to a question.
  float score = 0;    // Of the label, or of the answer to a question.
  std::string json;   // All of it, for any head, as `floorline run --json` prints it.
  std::vector<float> embedding = {};
  bool is_truncated = false;  // If so, `json` has what the model read.
};

// These and RunOptions mean what the command's options do.
struct LoadOptions {
  std::string device = "auto";
  std::string dtype = "fp32";
  std::optional<std::string> head = {};
  int threads = 0;  // Of each call on the CPU. 0 is all.
  bool random_weights = false;

  // The model keeps these, and calls them on the thread that called it. They must not call the model.
  std::function<void(const std::string& warning)> on_warning = {};
  std::function<void(const std::string& file, int64_t done_bytes, int64_t total_bytes)> on_download = {};
  // Between batches, tokens and the shapes that are tuned, and on the CPU between layers. Throw to stop the call.
  std::function<void()> poll = {};
  std::function<void(const std::string& line)> on_progress = {};  // Of tuning.

  std::string kernels = "auto";
  std::string tune = "auto";  // On a GPU, the first call in each bucket of shapes then tunes for up to 3 s.
  std::string pdl = "auto";   // Programmatic dependent launch, from compute capability 9.0 on.
};

// What is not set for generation is as the checkpoint's generation config says.
struct RunOptions {
  bool truncate = false;
  std::optional<int> batch = {};
  std::optional<int> max_new_tokens = {};
  std::optional<float> temperature = {};
  std::optional<int> top_k = {};
  std::optional<float> top_p = {};
  int32_t seed = 0;
  std::optional<int> beams = {};
  std::optional<std::string> prompt_name = {};  // Of an embedding model's prompts. By default, its default.
  bool add_special_tokens = true;               // False for a text that has its own, such as a rendered chat.
};

// What turns a list of messages into a prompt. Rendering it takes Jinja, as in the Python package's `chat=`.
struct ChatTemplate {
  std::map<std::string, std::string> sources;         // By name. A checkpoint's only one is "default".
  std::map<std::string, std::string> special_tokens;  // Its variables, such as "bos_token".
};

struct ModelInfo {
  std::string model_type;
  std::string head;
  std::string device;  // "cpu" or "cuda:N"
  int64_t params = 0;
  std::vector<std::string> labels;
  std::string why_no_gpu;  // If "auto" chose the CPU.
};

// Any number of threads may call one at once. Copies share the weights. Bad input throws floorline::Error, and leaves
// the model as it was.
class Model {
 public:
  // A checkpoint's folder, a hub name, a config.json, the MNIST net's file, or a preset.
  explicit Model(const std::string& name, LoadOptions options = {});

  const ModelInfo& info() const;

  // An answer for each text. A language model continues them.
  std::vector<Answer> run(const std::vector<Text>& texts, const RunOptions& options = {}) const;

  // The texts as one padded batch of inputs.
  Arrays tokenize(const std::vector<Text>& texts, const RunOptions& options = {}) const;

  // Throws if the checkpoint has none.
  ChatTemplate chat_template() const;

  // One pass. The outputs are floats, in PyTorch's shapes.
  Arrays forward(const Arrays& inputs) const;

  // The new ids for each row, up to and including the one that ends a text.
  std::vector<std::vector<int32_t>> generate(const Arrays& inputs, const RunOptions& options = {}) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace floorline::v1
