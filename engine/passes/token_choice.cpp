#include "engine/passes/token_choice.h"

#include <algorithm>
#include <ranges>

namespace floorline {
namespace {

class ChoiceBuilder {
 public:
  ChoiceBuilder(Graph& graph, const Decoding& decoding, const Capacity& capacity)
      : graph_(graph), decoding_(decoding), capacity_(capacity), scores_(graph.outputs.front().value) {}

  TokenChoice build(const Sampling& sampling) {
    const bool searches = decoding_.searches(), has_rules = decoding_.has_rules();
    made_.chosen = add_state(State::kChosen, Rows::kBeams);
    if (searches) {
      parents_ = add_state(State::kParents, Rows::kBeams);
      verdicts_ = add_state(State::kVerdicts, Rows::kSequences, BeamStep::kVerdictColumns);
    }
    made_.positions = add_state(State::kPositions, Rows::kBeams);
    seeds_ = add_state(State::kSeeds, Rows::kSequences);
    if (searches || has_rules) {
      lengths_ = add_state(State::kLengths, Rows::kSequences, TextLengths::kColumns);
      end_tokens_ = add_table(State::kEndTokens, decoding_.end_tokens.size());
    }
    const int longest_text = capacity_.context + 1;
    const Value texts = has_rules ? add_state(State::kTexts, Rows::kBeams, longest_text) : Value{};
    if (searches) made_.owners = add_state(State::kOwners, Rows::kBeams, longest_text);

    if (searches) add_scoring(Softmax{.x = scores_, .log = true});
    if (has_rules) add_scoring(rules_on(texts));
    if (decoding_.filters) add_scoring(LogitFilter{.logits = scores_, .filters = *decoding_.filters});
    if (decoding_.renormalizes) add_scoring(Softmax{.x = scores_, .log = true});
    made_.nodes.push_back({.op = searches ? Op(beam_step()) : Op(choose(sampling))});
    if (has_rules) add_extension(texts, made_.chosen);
    if (searches) add_extension(made_.owners, {});
    return std::move(made_);
  }

 private:
  Value add_state(State::Slot slot, Rows rows, int width = 1, Element element = Element::kIndex) {
    return graph_.add_tensor({.source = State{slot}, .width = width, .rows = rows, .element = element});
  }

  Value add_table(State::Slot slot, size_t entries, int width = 1, Element element = Element::kIndex) {
    if (entries == 0) return {};
    const State table{.slot = slot, .entries = static_cast<int>(entries)};
    return graph_.add_tensor({.source = table, .width = width, .rows = Rows::kOne, .element = element});
  }

  template <typename Phrases>
  Value add_phrases(State::Slot slot, const Phrases& phrases) {
    size_t longest = 0;
    for (const Ids& phrase : phrases) longest = std::max(longest, phrase.size());
    return add_table(slot, phrases.size(), static_cast<int>(longest));
  }

  template <typename Scoring>
  void add_scoring(Scoring op) {
    op.y =
        graph_.add_tensor({.width = scores_.width, .rows = graph_.tensors[scores_.id].rows, .element = Element::kFp32});
    scores_ = op.y;
    made_.nodes.push_back({.op = op});
  }

  void add_extension(Value table, Value values) {
    made_.nodes.push_back({.op = Extend{table, parents_, values, made_.positions, table, capacity_.beams}});
  }

  // With no encoder, a text begins with its prompt.
  LogitRules rules_on(Value texts) {
    const bool has_encoder = capacity_.decoder.tokens > 0;
    return {.logits = scores_,
            .texts = texts,
            .positions = made_.positions,
            .prompts = has_encoder ? add_state(State::kPrompts, Rows::kSequences, capacity_.longest) : texts,
            .lengths = lengths_,
            .end_tokens = end_tokens_,
            .biased = add_phrases(State::kBiased, std::views::keys(decoding_.biases)),
            .biases = add_table(State::kBiases, decoding_.biases.size(), 1, Element::kFp32),
            .banned = add_phrases(State::kBanned, decoding_.banned),
            .forced_last = add_table(State::kForcedLast, decoding_.forced_last.size()),
            .suppressed = add_table(State::kSuppressed, decoding_.suppressed.size()),
            .suppressed_first = add_table(State::kSuppressedFirst, decoding_.suppressed_first.size()),
            .settings = decoding_.rules};
  }

  BeamStep beam_step() {
    const Value search =
        add_state(State::kSearch, Rows::kSequences, BeamStep::search_width(capacity_.beams), Element::kFp32);
    return {.scores = scores_,
            .search = search,
            .lengths = lengths_,
            .seeds = seeds_,
            .end_tokens = end_tokens_,
            .tokens = made_.chosen,
            .positions = made_.positions,
            .parents = parents_,
            .verdicts = verdicts_,
            .next = search,
            .settings = decoding_.search};
  }

  Choose choose(const Sampling& sampling) const {
    return {.logits = scores_,
            .seeds = seeds_,
            .positions = made_.positions,
            .y = made_.chosen,
            .sampling = sampling,
            .last_position = decoding_.holds_positions ? capacity_.context - 1 : Choose::kEndless};
  }

  Graph& graph_;
  const Decoding& decoding_;
  const Capacity& capacity_;
  TokenChoice made_;
  Value scores_, parents_, verdicts_, seeds_, lengths_, end_tokens_;
};

}  // namespace

TokenChoice declare_token_choice(Graph& graph, const TokenChoiceSettings& settings) {
  return ChoiceBuilder(graph, settings.decoding, settings.capacity).build(settings.sampling);
}

}  // namespace floorline
