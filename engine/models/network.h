#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/names.h"
#include "engine/graph/graph.h"
#include "weights/config.h"

namespace floorline {

enum class Head {
  kNone,
  kSequenceClassification,
  kTokenClassification,
  kQuestionAnswering,
  kMaskedLm,
  kCausalLm,
  kSeq2SeqLm,
  kImageClassification,
  kSentenceEmbedding
};

inline constexpr Names<Head, 9> kHeadNames{{
    {"none", Head::kNone},
    {"sequence-classification", Head::kSequenceClassification},
    {"token-classification", Head::kTokenClassification},
    {"question-answering", Head::kQuestionAnswering},
    {"masked-lm", Head::kMaskedLm},
    {"causal-lm", Head::kCausalLm},
    {"seq2seq-lm", Head::kSeq2SeqLm},
    {"sentence-embedding", Head::kSentenceEmbedding},
    {"image-classification", Head::kImageClassification},
}};

// A size that inputs must stay under, and where it comes from.
struct Limit {
  int value = 0;
  std::string origin;  // "vocab_size in bert/config.json"
};

// What a loss expects as labels.
struct Target {
  Criterion criterion = Criterion::kCrossEntropy;
  Rows rows = Rows::kSequences;
  int classes = 0;
  bool is_span = false;  // If so, they are start_positions and end_positions.
};

// Without decoder_input_ids, a decoder reads the labels or else the input_ids, moved one place on.
struct DecoderFormat {
  int start_id = 0;    // What comes first.
  int padding_id = 0;  // In place of an ignored label.
};

// What a network of images takes. A byte p in a file stands for (p / 255 - mean) / deviation.
struct ImageFormat {
  Image shape;
  float mean = 0;
  float deviation = 1;
};

// What a classifier's score is: its label's probability, or a function of that label's logit alone.
enum class Score { kProbability, kSigmoid, kTanh, kLogit };

// What sentence-transformers does to a text on its way to the model. The default is nothing.
struct TextFormat {
  bool always_truncates = false;
  std::optional<int> max_length;  // In place of the tokenizer's.
  bool lowercase = false;
  std::map<std::string, std::string> prompts;  // By name. One goes in front of the text.
  std::string default_prompt;
};

// A model's graph, with what it takes to feed it and to read its answer.
struct Network {
  std::string_view model_type;
  Head head = Head::kNone;
  Graph graph;
  Limit vocabulary;
  Limit positions;
  std::optional<Limit> token_types;
  std::optional<ImageFormat> images;     // If it takes those, and no tokens.
  std::optional<DecoderFormat> decoder;  // If it has an encoder and a decoder.
  bool refuses_token_types = false;      // transformers would use them in a way that is not implemented.
  std::optional<int> end_id;             // The token that ends a generated text.
  std::optional<int> window;             // The sliding window of the layers that have one.
  bool pools_without_prompt = false;     // If so, it takes prompt_length.
  bool trains = true;                    // Its ops have gradients.
  std::string why_no_dropout;            // If transformers would then do what is not implemented.
  TextFormat text;
  std::optional<Target> target;
  std::vector<std::string> labels;
  Score score = Score::kProbability;

  bool generates() const { return head == Head::kCausalLm || head == Head::kSeq2SeqLm; }
  bool reads_end_tokens() const { return decoder && head == Head::kSequenceClassification; }

  // The longest prompt that leaves room for these.
  int longest_prompt(int new_tokens) const { return positions.value - (decoder ? 0 : new_tokens); }
};

// One `model_type`.
struct Architecture {
  std::string_view model_type;
  std::string_view base_prefix;  // What the base model is called under a head.
  Head default_head = Head::kNone;
  std::optional<Head> language_head;  // The one that it is pretrained with.
  void (*build)(const Config& config, const WeightSource& weights, Network& network);
};

const Architecture& architecture_of(const Config& config);
Head head_of(const Config& config);  // By its "architectures".

class SentenceFolder;

// Without a `head`, the config decides. Every weight that the graph needs is checked. A `folder` is meant for that
// head.
Network build_network(const Config& config, const WeightSource& weights, std::optional<Head> head,
                      const SentenceFolder* folder = nullptr);

}  // namespace floorline
