// From each token's probabilities to entities.
#include <algorithm>
#include <numeric>

#include "engine/answer/sequence.h"

namespace floorline {
namespace {

// Begin; inside or middle; end or last; single or unit.
constexpr std::string_view kPlaceLetters = "BIMELSU", kFirstPlaces = "BSU", kLastPlaces = "ELSU";

struct Tag {
  std::string_view type;   // Only words of one type join. Empty for a bare B, I, E or S.
  std::string_view label;  // Of an entity that starts with this tag.
  bool begins = false;
  bool ends = false;

  bool is_outside() const { return type == "O"; }
};

bool is_among(char letter, std::string_view letters) { return letters.find(letter) != letters.npos; }

bool has_place_prefix(std::string_view label) {
  return label.size() > 2 && label[1] == '-' && is_among(label[0], kPlaceLetters);
}

// A letter tells a place only if the labels as a whole are such a scheme: E-MAIL may be a type, and S a part of speech.
std::vector<Tag> read_tags(const std::vector<std::string>& labels) {
  using std::ranges::all_of, std::ranges::any_of;
  const auto begins_or_continues = [](std::string_view label) { return label == "B" || label == "I"; };
  const bool has_prefixes =
      any_of(labels, [](std::string_view label) { return label.starts_with("B-") || label.starts_with("I-"); }) ||
      all_of(labels, [](std::string_view label) { return label == "O" || has_place_prefix(label); });
  const bool has_bare_places = any_of(labels, begins_or_continues) && all_of(labels, [](std::string_view label) {
                                 return label.size() != 1 || label == "O" || is_among(label[0], kPlaceLetters);
                               });

  std::vector<Tag> tags;
  for (const std::string_view label : labels) {
    Tag& tag = tags.emplace_back(Tag{.type = label, .label = label});
    if (has_prefixes && has_place_prefix(label))
      tag.type = tag.label = label.substr(2);
    else if (has_bare_places && label.size() == 1 && label != "O")
      tag.type = "";
    else
      continue;
    tag.begins = is_among(label[0], kFirstPlaces);
    tag.ends = is_among(label[0], kLastPlaces);
  }
  return tags;
}

struct TaggedWord {
  int position = 0;
  int segment = 0;
  Tag tag;
  float score = 0;
};

std::vector<TaggedWord> tag_words(const Sequence& sequence, std::span<const float> probabilities,
                                  const std::vector<Tag>& tags) {
  std::vector<TaggedWord> words;
  bool is_at_first_character = false;
  for (const int position : sequence.positions) {
    const int segment = sequence.encoding ? (*sequence.encoding)[position].segment : 0;
    if (segment < 0) continue;
    const auto row = probabilities.subspan(position * tags.size(), tags.size());
    const auto best = std::ranges::max_element(row);
    const TaggedWord word{position, segment, tags[best - row.begin()], *best};

    const bool starts_word = words.empty() || !sequence.continues_word(position);
    is_at_first_character = starts_word || (is_at_first_character && sequence.shares_start(position));
    // Some models are trained to tag a lone space marker for its word, and others to leave it outside.
    if (starts_word)
      words.push_back(word);
    else if (is_at_first_character && words.back().tag.is_outside())
      words.back() = word;
  }
  return words;
}

bool are_apart(const TaggedWord& word, const TaggedWord& next) {
  return word.tag.ends || next.tag.begins || word.tag.type != next.tag.type || word.segment != next.segment;
}

}  // namespace

Entities group_entities(const Sequence& sequence, std::span<const float> probabilities,
                        const std::vector<std::string>& labels) {
  const std::vector<TaggedWord> words = tag_words(sequence, probabilities, read_tags(labels));
  Entities entities;
  for (auto first = words.begin(), end = first; first != words.end(); first = end) {
    end = std::adjacent_find(first, words.end(), are_apart);
    if (end != words.end()) ++end;
    if (first->tag.is_outside()) continue;
    const float sum =
        std::accumulate(first, end, 0.F, [](float total, const TaggedWord& word) { return total + word.score; });
    TextSpan span = sequence.span(first->position, (end - 1)->position, sum / (end - first));
    const bool is_only_space = span.text && span.text->empty();
    if (!is_only_space) entities.found.push_back({.label = std::string(first->tag.label), .span = std::move(span)});
  }
  return entities;
}

}  // namespace floorline
