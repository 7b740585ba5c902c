// Tags into entities, on ids alone. tests/python/test_entities.py has the words of real tokenizers.
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>
#include <sstream>

#include "engine/answer/sequence.h"

namespace floorline {
namespace {

using Found = std::tuple<std::string, int, int>;  // A label, and its first and last token.
using testing::ElementsAre;

std::vector<std::string> split_tags(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

// `tags` has each token's. The model knows those, and `other_labels`.
std::vector<Found> entities_of(const std::string& tags, const std::string& other_labels = "") {
  const std::vector<std::string> labels = split_tags(tags + " " + other_labels);
  Sequence sequence{.positions = std::vector<int>(split_tags(tags).size())};
  std::iota(sequence.positions.begin(), sequence.positions.end(), 0);
  std::vector<float> probabilities(sequence.positions.size() * labels.size());
  for (const int position : sequence.positions) probabilities[position * labels.size() + position] = 1;
  std::vector<Found> found;
  for (const Entity& entity : group_entities(sequence, probabilities, labels).found)
    found.emplace_back(entity.label, entity.span.first_token, entity.span.last_token);
  return found;
}

RC_GTEST_PROP(Entities, ComeBackFromEachSchemesTags, ()) {
  // The prefixes of a first, an inner, a last and an only token.
  const std::string scheme = *rc::gen::element<std::string>("BIIB", "IIEE", "BIES", "BILU", "BMES");
  std::vector<Found> expected;
  std::string tags;
  for (int left = *rc::gen::inRange(0, 12), position = 0; left > 0; --left) {
    const std::string type = *rc::gen::element<std::string>("O", "PER", "WORK-OF-ART");
    const int length = *rc::gen::element(1, 2, 3, 4);
    for (int i = 0; i < length; ++i) {
      const char place = scheme[length == 1 ? 3 : i == 0 ? 0 : i < length - 1 ? 1 : 2];
      tags += type == "O" ? "O " : std::string{place, '-'} + type + " ";
    }
    if (type != "O") expected.emplace_back(type, position, position + length - 1);
    position += length;
  }
  RC_ASSERT(entities_of(tags) == expected);
}

TEST(Entities, BarePlacesGroupAndTakeTheFirstTagsName) {
  EXPECT_THAT(entities_of("O B E O S S"), ElementsAre(Found{"B", 1, 2}, Found{"S", 4, 4}, Found{"S", 5, 5}));
  EXPECT_THAT(entities_of("B I B O I"), ElementsAre(Found{"B", 0, 1}, Found{"B", 2, 2}, Found{"I", 4, 4}));
}

TEST(Entities, NeighboursWithOnePlainLabelJoin) {
  EXPECT_THAT(entities_of("PER PER O E-MAIL E-MAIL"), ElementsAre(Found{"PER", 0, 1}, Found{"E-MAIL", 3, 4}));
  EXPECT_THAT(entities_of("B E S S", "I N V"), ElementsAre(Found{"B", 0, 0}, Found{"E", 1, 1}, Found{"S", 2, 3}));
}

TEST(Entities, BrokenSequencesLoseNoWord) {
  EXPECT_THAT(entities_of("I-X E-X I-X B-X I-Y O E-X"),
              ElementsAre(Found{"X", 0, 1}, Found{"X", 2, 2}, Found{"X", 3, 3}, Found{"Y", 4, 4}, Found{"X", 6, 6}));
}

}  // namespace
}  // namespace floorline
