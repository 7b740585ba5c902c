#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/weight.h"
#include "kernels/registry/op.h"

namespace floorline {

// What a tensor has one row for. An image counts as a sequence. Only a model that has an encoder too has decoder
// tokens. A sequence that is being generated has one beam, unless there is a beam search.
enum class Rows { kTokens, kDecoderTokens, kSequences, kBeams, kSequenceBounds, kOne };

constexpr bool are_tokens(Rows rows) { return rows == Rows::kTokens || rows == Rows::kDecoderTokens; }

enum class Element { kReal, kFp32, kIndex };  // kReal follows the precision.

// What an input is filled with.
enum class Feed {
  kIds,
  kTypeIds,
  kPositions,
  kVisible,
  kRanks,  // For pooling: a token's place, counted from 1 at its sequence's first real one, or 0 if it is left out.
  kStarts,
  kFirstTokens,
  kLastTokens,
  kEndTokens,     // Each sequence's last token that ends a text.
  kLastUnpadded,  // Its last that is not masked, nor has the padding id.
  kLabels,
  kNextLabels,  // For each token, the label of the one after it.
  kSpans,       // The positions of each answer's first and last token.
  kPixels,
};

struct Computed {
  std::optional<int> gradient_of;  // A weight, whose rows it then has.
};

struct Input {
  Feed feed;
  std::optional<int> padding_id;  // Positions count on from it, and skip the tokens that have it.
  bool of_decoder = false;
};

// What stays on the device from one pass of a generation to the next.
struct State {
  // Each is an operand of an op that chooses tokens or attends. What the host reads is declared first, and caches last.
  enum Slot {
    kChosen,
    kParents,
    kVerdicts,
    kPositions,
    kSeeds,
    kLengths,
    kTexts,
    kOwners,
    kPrompts,
    kSearch,
    kEndTokens,
    kBiased,
    kBiases,
    kBanned,
    kForcedLast,
    kSuppressed,
    kSuppressedFirst,
    kEncoderEnds,
    kCache
  };

  Slot slot;
  int heads = 0;            // Of a cache.
  bool of_encoder = false;  // A cache of the encoder's tokens, which decoding only reads.
  int entries = 0;          // The rows of a list that the settings give.
};

// A run of another tensor's columns. An op that adds to a tensor in place gives one that has them all.
struct Slice {
  int parent;
  int first;
};

struct TensorSpec {
  std::variant<Computed, Input, Weight, State, Slice> source;
  int width = 0;
  Rows rows = Rows::kTokens;  // A weight's and a cache's come from their shapes.
  Element element = Element::kReal;
  std::optional<Image> image;  // If each row is one.
};

// Refers to a tensor. Until the graph is sized, only its id and width are set.
using Value = Operand;

struct Node {
  Op op;
  std::string scope;         // The PyTorch module that it runs in: "bert.encoder.layer.3.output.dense".
  std::string range;         // A named group of modules that is no module itself, or empty.
  std::vector<int> covers;   // After fusion: the nodes of the graph as written whose work it does.
  bool is_backward = false;  // If so, it has the scope and the covers of the node that it is a gradient of.
};

struct Output {
  std::string name;
  Value value;
  std::optional<int> column;  // Only this one, with that dimension dropped.
};

struct WeightGradient {
  int weight;
  Value value;  // In fp32, and arranged as the weight is.
};

// A model's mathematics, for no device and no precision. Nodes stand in the order they run.
struct Graph {
  std::vector<TensorSpec> tensors;
  std::vector<Node> nodes;
  std::vector<Output> outputs;
  std::vector<WeightGradient> gradients;
  std::map<std::string, Value> scope_outputs;  // What each module returns.

  Value add_tensor(TensorSpec spec);
  Value add_weight(Weight weight);

  // The tensor that holds this one's memory: itself, unless it is a slice of another.
  int owner(int id) const;

  std::vector<int> count_readers() const;  // By tensor, with its slices'. An output counts as one.
  bool is_of_decoder(const Value& value) const { return tensors[value.id].rows == Rows::kDecoderTokens; }

  template <typename Source>
  const Source* source(int id) const {
    return std::get_if<Source>(&tensors[id].source);
  }
};

}  // namespace floorline
