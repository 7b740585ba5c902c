#include "engine/models/logit_rule_config.h"

#include <algorithm>
#include <cfloat>
#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.h"
#include "base/json_file.h"

namespace floorline {
namespace {

constexpr int kMostPhraseTokens = 1 << 8;
constexpr int kMostPhrases = 1 << 17;
constexpr int kLongestRun = 1 << 24;

class RuleReader {
 public:
  RuleReader(const Config& file, const Limit& vocabulary) : file_(file), vocabulary_(vocabulary) {}

  // An id outside the vocabulary can never come, so it is left out.
  Ids tokens_to_watch(std::string_view key) const {
    std::set<int> ids;
    for (const int id : file_.integers(key, INT_MIN, INT_MAX))
      if (id >= 0 && id < vocabulary_.value) ids.insert(id);
    return {ids.begin(), ids.end()};
  }

  // Old configs ask for the first token by a flag.
  int forced_first() const {
    const bool is_of_model =
        file_.flag("_from_model_config", false) || !file_.source().ends_with("generation_config.json");
    const bool forces_bos = is_of_model && file_.flag("force_bos_token_to_be_generated", false);
    return file_.integer(forces_bos ? "bos_token_id" : "forced_bos_token_id", -1, 0, vocabulary_.value - 1);
  }

  // A phrase that is just an end token is not banned.
  std::vector<Ids> banned(const Ids& end_tokens) const {
    constexpr std::string_view kKey = "bad_words_ids";
    std::vector<Ids> phrases;
    for (const nlohmann::json& entry : entries(kKey))
      if (Ids ids = phrase(kKey, entry); ids.size() > 1 || !std::ranges::binary_search(end_tokens, ids.front()))
        phrases.push_back(std::move(ids));
    return phrases;
  }

  std::map<Ids, float> biases() const {
    constexpr std::string_view kKey = "sequence_bias";
    std::map<Ids, float> biases;
    for (const nlohmann::json& entry : entries(kKey)) {
      if (!entry.is_array() || entry.size() != 2 || std::isnan(bias_in(entry[1])))
        refuse(kKey, "pairs of a list of ids and a number", entry);
      biases[phrase(kKey, entry[0])] = bias_in(entry[1]);
    }
    return biases;
  }

  void read_decay(RuleSettings& settings) const {
    constexpr std::string_view kKey = "exponential_decay_length_penalty";
    const nlohmann::json* pair = file_.find(kKey);
    if (!pair) return;
    if (!pair->is_array() || pair->size() != 2 || !is_between((*pair)[0], -kLongestRun, kLongestRun) ||
        !(*pair)[1].is_number())
      refuse(kKey, "a count of tokens and a factor", *pair);
    settings.decay_start = (*pair)[0].get<int>();
    settings.decay_factor = (*pair)[1].get<double>();
  }

 private:
  [[noreturn]] void refuse(std::string_view key, std::string_view expected, const nlohmann::json& found) const {
    fail("{}: \"{}\": expected {}, found {}.", file_.source(), key, expected, excerpt(found));
  }

  static float bias_in(const nlohmann::json& value) {
    return static_cast<float>(value.is_number() ? value.get<double>() : non_finite_number(value).value_or(NAN));
  }

  static bool is_between(const nlohmann::json& value, int least, int most) {
    return value.is_number_integer() && value.get<double>() >= least && value.get<double>() <= most;
  }

  const nlohmann::json& entries(std::string_view key) const {
    static const nlohmann::json none = nlohmann::json::array();
    const nlohmann::json* list = file_.find(key);
    if (list && !(list->is_array() && list->size() <= kMostPhrases))
      refuse(key, fmt::format("a list of at most {} lists", kMostPhrases), *list);
    return list ? *list : none;
  }

  Ids phrase(std::string_view key, const nlohmann::json& ids) const {
    const auto is_token = [&](const nlohmann::json& id) { return is_between(id, 0, vocabulary_.value - 1); };
    if (!ids.is_array() || ids.empty() || ids.size() > kMostPhraseTokens ||
        !std::all_of(ids.begin(), ids.end(), is_token))
      refuse(key,
             fmt::format("lists of 1 to {} ids, each under {} ({})", kMostPhraseTokens, vocabulary_.value,
                         vocabulary_.origin),
             ids);
    return ids.get<Ids>();
  }

  const Config& file_;
  const Limit& vocabulary_;
};

void check_not_suppressed(const Config& file, std::string_view key, const Ids& forced, const Ids& suppressed) {
  if (!forced.empty() &&
      std::ranges::all_of(forced, [&](int id) { return std::ranges::binary_search(suppressed, id); }))
    fail("{}: \"{}\": the token is in \"suppress_tokens\" too, so none could be chosen. Remove it from one of them.",
         file.source(), key);
}

}  // namespace

float read_positive(const Config& file, std::string_view key) {
  const double value = file.number(key, 1);
  if (!(value >= FLT_MIN && value <= FLT_MAX))
    fail("{}: \"{}\": expected a finite number over 0, found {}.", file.source(), key, value);
  return static_cast<float>(value);
}

Decoding read_logit_rules(const Config& file, const Limit& vocabulary) {
  const RuleReader reader(file, vocabulary);
  const Ids end_tokens = reader.tokens_to_watch("eos_token_id");
  Decoding decoding{
      .end_tokens = end_tokens,
      .rules = {.prompt_penalty = 1 / read_positive(file, "encoder_repetition_penalty"),
                .repetition_penalty = read_positive(file, "repetition_penalty"),
                .ngram = std::max(0, file.integer("no_repeat_ngram_size", 0, -kLongestRun, kLongestRun)),
                .prompt_ngram = std::max(0, file.integer("encoder_no_repeat_ngram_size", 0, -kLongestRun, kLongestRun)),
                .forced_first = reader.forced_first(),
                .makes_finite = file.flag("remove_invalid_values", false)},
      .biases = reader.biases(),
      .banned = reader.banned(end_tokens),
      .forced_last = file.integers("forced_eos_token_id", 0, vocabulary.value - 1),
      .suppressed = reader.tokens_to_watch("suppress_tokens"),
      .suppressed_first = reader.tokens_to_watch("begin_suppress_tokens")};
  reader.read_decay(decoding.rules);
  check_not_suppressed(file, "forced_bos_token_id", {decoding.rules.forced_first}, decoding.suppressed);
  check_not_suppressed(file, "forced_eos_token_id", decoding.forced_last, decoding.suppressed);
  return decoding;
}

}  // namespace floorline
