#include "tokenizer/description.h"

#include <fmt/format.h>

#include <algorithm>

#include "tokenizer/bert_text.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/byte_pairs.h"
#include "tokenizer/character_map.h"
#include "tokenizer/composition.h"
#include "tokenizer/decoding.h"
#include "tokenizer/metaspace.h"
#include "tokenizer/normalizers.h"
#include "tokenizer/split.h"
#include "tokenizer/unicode.h"
#include "tokenizer/unigram.h"
#include "tokenizer/word_piece.h"

namespace floorline {
namespace {

template <typename Stage>
struct StageKind {
  std::string_view type;  // As tokenizer.json spells it.
  Stage (*read)(const Setting& stage);
};

template <typename Kinds>
const auto& find_kind(const Kinds& kinds, std::string_view type, const Setting& stage) {
  std::vector<std::string_view> known;
  for (const auto& kind : kinds) {
    if (kind.type == type) return kind;
    known.push_back(kind.type);
  }
  stage["type"].refuse(fmt::format("{}", fmt::join(known, " or ")), kUnsupportedTokenizer);
}

template <typename Kinds>
auto read_stage(const Kinds& kinds, const Setting& stage) {
  return find_kind(kinds, stage["type"].text(), stage).read(stage);
}

Normalizer read_bert_normalizer(const Setting& stage) {
  const bool lowercase = stage["lowercase"].flag_or(true);
  return BertNormalizer{.clean = stage["clean_text"].flag_or(true),
                        .isolate_han = stage["handle_chinese_chars"].flag_or(true),
                        .strip_accents = stage["strip_accents"].flag_or(lowercase),
                        .lowercase = lowercase};
}

// The steps of a stage, with every Sequence opened.
void append_steps(const Setting& stage, std::string_view key, std::vector<Setting>& steps) {
  constexpr size_t kMostSteps = 16;
  if (!stage) return;
  if (stage["type"].text() != "Sequence") return steps.push_back(stage);
  for (const Setting& step : stage[key].items()) {
    append_steps(step, key, steps);
    if (steps.size() > kMostSteps)
      stage[key].refuse(fmt::format("at most {} steps", kMostSteps), kUnsupportedTokenizer);
  }
}

std::vector<Setting> steps_of(const Setting& stage, std::string_view key) {
  std::vector<Setting> steps;
  append_steps(stage, key, steps);
  return steps;
}

// Steps that each lengthen what the last has made could fill any memory.
void limit_growth(const std::vector<Setting>& steps) {
  constexpr size_t kMostGrowth = 64;
  size_t growth = 1;
  for (const Setting& step : steps) {
    const std::string type = step["type"].text();
    if (type == "Replace") growth *= std::max<size_t>(step["content"].text().size(), 1) + step["pattern"].has("Regex");
    if (type == "Precompiled") growth *= 11;  // As NFKC.
    if (growth > kMostGrowth)
      step.refuse(fmt::format("steps that make a text at most {} times as long", kMostGrowth), kUnsupportedTokenizer);
  }
}

SpaceScheme read_space_scheme(const Setting& stage) {
  if (stage["replacement"].text() != kSpaceMark) stage["replacement"].refuse(kSpaceMark, kUnsupportedTokenizer);
  if (!stage["add_prefix_space"].flag_or(true)) return SpaceScheme::kNever;  // As older files say it.
  const std::string scheme = stage["prepend_scheme"].text_or("always");
  if (scheme == "always") return SpaceScheme::kAlways;
  if (scheme == "first") return SpaceScheme::kFirst;
  if (scheme != "never") stage["prepend_scheme"].refuse("always, first or never");
  return SpaceScheme::kNever;
}

PreTokenizer read_pattern_splitter(const Setting& stage) {
  constexpr std::string_view kBehaviors[] = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext",
                                             "Contiguous"};
  const auto* behavior = std::ranges::find(kBehaviors, stage["behavior"].text());
  if (behavior == std::end(kBehaviors)) stage["behavior"].refuse(fmt::format("{}", fmt::join(kBehaviors, " or ")));
  return PatternSplitter{.pattern = Pattern::read(stage["pattern"]),
                         .behavior = static_cast<SplitBehavior>(behavior - kBehaviors),
                         .inverts = stage["invert"].flag_or(false)};
}

PreTokenizer read_digit_splitter(const Setting& stage) {
  return PatternSplitter{Pattern::regex(stage["individual_digits"].flag_or(false) ? R"(\p{N})" : R"(\p{N}+)")};
}

void read_word_piece(const Setting& model, Spelling spelling, TokenizerPipeline& pipeline) {
  if (spelling != Spelling::kCharacters)
    model.refuse("no ByteLevel or Metaspace before WordPiece", kUnsupportedTokenizer);
  pipeline.vocabulary = Vocabulary::read_ids(model["vocab"]);
  pipeline.model =
      WordPiece(pipeline.vocabulary, {.unknown_token = model["unk_token"].text(),
                                      .continuation_prefix = model["continuing_subword_prefix"].text(),
                                      .most_characters = static_cast<size_t>(model["max_input_chars_per_word"].id())});
}

bool has_every_byte(const Vocabulary& vocabulary, const BytePairOptions& options) {
  for (int byte = 0; byte < 256; ++byte) {
    std::string letter;
    append_character(letter, character_for_byte(byte));
    const bool has_letter = options.spelling == Spelling::kBytes && vocabulary.ids().find(letter);
    if (!has_letter && !(options.falls_back_to_bytes && vocabulary.ids().find(byte_token(byte)))) return false;
  }
  return true;
}

void read_byte_pairs(const Setting& model, Spelling spelling, TokenizerPipeline& pipeline) {
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    if (!model[key].text_or("").empty()) model[key].refuse("null", kUnsupportedTokenizer);
  }
  if (model["dropout"] && model["dropout"].number() != 0) model["dropout"].refuse("null", kUnsupportedTokenizer);
  pipeline.vocabulary = Vocabulary::read_ids(model["vocab"]);
  BytePairOptions options{.spelling = spelling,
                          .falls_back_to_bytes = model["byte_fallback"].flag_or(false),
                          .fuses_unknown = model["fuse_unk"].flag_or(false),
                          .keeps_known_words = model["ignore_merges"].flag_or(false)};
  if (const Setting unknown = model["unk_token"]) {
    options.unknown_id = pipeline.vocabulary.ids().find(unknown.text());
    // transformers fails only when it needs the token.
    if (!options.unknown_id && !has_every_byte(pipeline.vocabulary, options))
      unknown.refuse("null, or a token that is in the vocabulary");
  }
  pipeline.model = BytePairs(pipeline.vocabulary, model["merges"], options);
  pipeline.keeps_spaces = true;
}

SentencePieceFile read_scored_vocabulary(const Setting& model) {
  SentencePieceFile file{.source = model.file()};
  for (const auto& [text, score] : model["vocab"].scored_texts()) {
    file.entries.push_back({std::string(text), static_cast<float>(score)});
  }
  return file;
}

void read_unigram(const Setting& model, Spelling spelling, TokenizerPipeline& pipeline) {
  if (spelling != Spelling::kMarkedSpaces) model.refuse("Metaspace before Unigram", kUnsupportedTokenizer);
  SentencePieceFile file = read_scored_vocabulary(model);
  file.falls_back_to_bytes = model["byte_fallback"].flag_or(false);
  pipeline.vocabulary = file.vocabulary();
  pipeline.model = Unigram(pipeline.vocabulary, file, model["unk_id"].id());
}

int32_t id_of(const Setting& token) {
  if (token.items().size() != 2) token.refuse("a token and its id");
  return token.items()[1].id();
}

PostProcessor trimming(PostProcessor processor, const Setting& stage) {
  processor.trims_offsets = stage["trim_offsets"].flag_or(true);
  processor.keeps_first_space = stage["add_prefix_space"].flag_or(true);
  return processor;
}

Encoding read_layout(const Setting& items, const Setting& special_tokens, std::string_view expected_segments) {
  Encoding layout;
  std::string segments;
  for (const Setting& item : items.items()) {
    if (const Setting sequence = item["Sequence"]) {
      segments += sequence["id"].text();
      layout.push_back({.type_id = sequence["type_id"].id(), .segment = segments.ends_with('A') ? 0 : 1});
      continue;
    }
    const Setting token = item["SpecialToken"];
    const Setting ids = special_tokens[token["id"].text()]["ids"];
    if (ids.items().size() != 1) ids.refuse("a list of one id");
    layout.push_back({.id = ids.items()[0].id(), .type_id = token["type_id"].id()});
  }
  std::ranges::sort(segments);
  if (segments != expected_segments) items.refuse("a template that has each text once");
  return layout;
}

PostProcessor read_template_processor(const Setting& stage) {
  return {.single_layout = read_layout(stage["single"], stage["special_tokens"], "A"),
          .pair_layout = read_layout(stage["pair"], stage["special_tokens"], "AB")};
}

std::string read_short_text(const Setting& text) {
  constexpr size_t kMostBytes = 64;
  if (text.text().size() > kMostBytes) text.refuse(fmt::format("at most {} bytes", kMostBytes), kUnsupportedTokenizer);
  return text.text();
}

bool is_one_character(std::string_view text) {
  return std::ranges::count_if(text, std::not_fn(is_continuation_byte)) == 1;
}

Stripper read_stripper(const Setting& stage) {
  if (!is_one_character(stage["content"].text())) stage["content"].refuse("one character");
  return {.character = stage["content"].text(),
          .from_start = static_cast<size_t>(stage["start"].id()),
          .from_end = static_cast<size_t>(stage["stop"].id())};
}

Decoder read_replacing_decoder(const Setting& stage) {
  return replace_in_each(Pattern::read(stage["pattern"]), stage["content"].text());
}

// TextStream joins the pieces in the end, so only the steps after this one have to know of it.
Decoder read_fuser(const Setting& /*stage*/) {
  return [](std::vector<std::string>& /*pieces*/, bool /*are_last*/) {};
}

constexpr StageKind<Normalizer> kNormalizers[] = {
    {"BertNormalizer", read_bert_normalizer},
    {"Precompiled",
     [](const Setting& stage) -> Normalizer {
       return CharacterMap(stage["precompiled_charsmap"].base64(), stage.file());
     }},
    {"NFC", [](const Setting&) -> Normalizer { return compose_canonically; }},
    {"Prepend", [](const Setting& stage) -> Normalizer { return Prepender{read_short_text(stage["prepend"])}; }},
    {"Replace",
     [](const Setting& stage) -> Normalizer {
       return Replacer{Pattern::read(stage["pattern"]), stage["content"].text()};
     }},
};
constexpr StageKind<PostProcessor> kPostProcessors[] = {
    {"TemplateProcessing", read_template_processor},
    {"BertProcessing",
     [](const Setting& stage) { return PostProcessor::bert(id_of(stage["cls"]), id_of(stage["sep"])); }},
    {"RobertaProcessing",
     [](const Setting& stage) {
       return trimming(PostProcessor::roberta(id_of(stage["cls"]), id_of(stage["sep"])), stage);
     }},
    {"ByteLevel", [](const Setting& stage) { return trimming(PostProcessor::plain(), stage); }},
};
constexpr StageKind<PreTokenizer> kPreTokenizers[] = {
    {"BertPreTokenizer", [](const Setting&) -> PreTokenizer { return split_bert_words; }},
    {"WhitespaceSplit",
     [](const Setting&) -> PreTokenizer { return PatternSplitter{Pattern::regex(R"(\s+)"), SplitBehavior::kRemoved}; }},
    {"Split", read_pattern_splitter},
    {"Digits", read_digit_splitter},
    {"ByteLevel",
     [](const Setting& stage) -> PreTokenizer {
       return ByteLevelSplitter{stage["add_prefix_space"].flag_or(true), stage["use_regex"].flag_or(true)};
     }},
    {"Metaspace",
     [](const Setting& stage) -> PreTokenizer {
       return MetaspaceSplitter{
           .drops_whitespace = false, .scheme = read_space_scheme(stage), .splits = stage["split"].flag_or(true)};
     }},
};
constexpr StageKind<Decoder> kDecoders[] = {
    {"WordPiece",
     [](const Setting& stage) {
       return decode_each(WordJoiner{stage["prefix"].text(), stage["cleanup"].flag_or(true)});
     }},
    {"ByteLevel", [](const Setting&) -> Decoder { return ByteLevelDecoder(); }},
    {"Metaspace",
     [](const Setting& stage) {
       return decode_each(MetaspaceDecoder{read_space_scheme(stage) != SpaceScheme::kNever});
     }},
    {"ByteFallback", [](const Setting&) -> Decoder { return ByteTokenDecoder(); }},
    {"Replace", read_replacing_decoder},
    {"Strip", [](const Setting& stage) -> Decoder { return read_stripper(stage); }},
    {"Fuse", read_fuser},
};
// Those that can follow Fuse or ByteLevel, which make one piece of a text, and still give it in parts.
constexpr StageKind<Decoder> kFusedDecoders[] = {
    {"Replace",
     [](const Setting& stage) {
       if (!is_one_character(stage["pattern"]["String"].text_or("")))
         stage["pattern"].refuse("one character, after Fuse or ByteLevel", kUnsupportedTokenizer);
       return read_replacing_decoder(stage);
     }},
    {"Strip",
     [](const Setting& stage) -> Decoder {
       Stripper stripper = read_stripper(stage);
       stripper.is_fused = true;
       return stripper;
     }},
    {"Fuse", read_fuser},
};

struct ModelKind {
  std::string_view type;
  void (*read)(const Setting& model, Spelling spelling, TokenizerPipeline& pipeline);
};

constexpr ModelKind kModels[] = {{"WordPiece", read_word_piece}, {"BPE", read_byte_pairs}, {"Unigram", read_unigram}};

Normalizer read_normalizer(const Setting& description) {
  const std::vector<Setting> steps = steps_of(description["normalizer"], "normalizers");
  limit_growth(steps);
  Normalizer whole;
  for (const Setting& step : steps) {
    Normalizer next = read_stage(kNormalizers, step);
    whole = whole ? normalize_in_turn(std::move(whole), std::move(next)) : std::move(next);
  }
  return whole ? whole : leave_unchanged;
}

// ByteLevel and Metaspace respell a text. That is left to the model here, so no step may follow them.
Spelling read_pre_tokenizer(const Setting& description, PreTokenizer& whole) {
  Spelling spelling = Spelling::kCharacters;
  for (const Setting& step : steps_of(description["pre_tokenizer"], "pretokenizers")) {
    if (spelling != Spelling::kCharacters)
      step["type"].refuse("no step after ByteLevel or Metaspace", kUnsupportedTokenizer);
    PreTokenizer next = read_stage(kPreTokenizers, step);
    whole = whole ? split_in_turn(std::move(whole), std::move(next)) : std::move(next);
    if (step["type"].text() == "ByteLevel") spelling = Spelling::kBytes;
    if (step["type"].text() == "Metaspace") spelling = Spelling::kMarkedSpaces;
  }
  if (!whole) whole = keep_whole;
  return spelling;
}

std::vector<Decoder> read_decoders(const Setting& description) {
  if (!description["decoder"]) return {decode_each(WordJoiner{})};
  const std::vector<Setting> steps = steps_of(description["decoder"], "decoders");
  limit_growth(steps);
  std::vector<Decoder> decoders;
  bool is_fused = false;
  for (const Setting& step : steps) {
    decoders.push_back(is_fused ? read_stage(kFusedDecoders, step) : read_stage(kDecoders, step));
    is_fused |= step["type"].text() == "Fuse" || step["type"].text() == "ByteLevel";
  }
  return decoders;
}

// Older files leave it out.
std::string type_of(const Setting& model) {
  if (model["type"]) return model["type"].text();
  if (model["vocab"].is_list()) return "Unigram";
  return model.has("merges") ? "BPE" : model.has("max_input_chars_per_word") ? "WordPiece" : "";
}

}  // namespace

Setting model_of(const Setting& description, std::string_view type) {
  Setting model = description["model"];
  if (type_of(model) != type) {
    model["type"].refuse(fmt::format("{} for this class of tokenizer", type),
                         "Use the tokenizer.json that came with the model.");
  }
  return model;
}

SentencePieceFile read_sentence_pieces(const Setting& description) {
  SentencePieceFile file = read_scored_vocabulary(model_of(description, "Unigram"));
  const Setting normalizer = description["normalizer"];
  for (const Setting& step : normalizer["normalizers"] ? normalizer["normalizers"].items() : std::vector{normalizer}) {
    if (step["precompiled_charsmap"] && file.character_map.empty())
      file.character_map = step["precompiled_charsmap"].base64();
  }
  return file;
}

bool is_byte_level(const Setting& description) {
  return std::ranges::any_of(steps_of(description["pre_tokenizer"], "pretokenizers"),
                             [](const Setting& step) { return step["type"].text() == "ByteLevel"; });
}

PostProcessor read_post_processor(const Setting& description) {
  PostProcessor whole = PostProcessor::plain();
  bool has_layout = false;
  for (const Setting& step : steps_of(description["post_processor"], "processors")) {
    PostProcessor next = read_stage(kPostProcessors, step);
    const bool gives_layout = step["type"].text() != "ByteLevel";
    if ((gives_layout && has_layout) || (next.trims_offsets && whole.trims_offsets))
      step["type"].refuse("one step that adds tokens and one that trims offsets, at most", kUnsupportedTokenizer);
    if (next.trims_offsets) whole = trimming(std::move(whole), step);
    if (!gives_layout) continue;
    whole.single_layout = std::move(next.single_layout);
    whole.pair_layout = std::move(next.pair_layout);
    has_layout = true;
  }
  return whole;
}

void read_stages(const Setting& description, TokenizerPipeline& pipeline) {
  const Setting model = description["model"];
  const ModelKind& kind = find_kind(kModels, type_of(model), model);
  pipeline.normalizer = read_normalizer(description);
  kind.read(model, read_pre_tokenizer(description, pipeline.pre_tokenizer), pipeline);
  pipeline.post_processor = read_post_processor(description);
  pipeline.decoders = read_decoders(description);
}

}  // namespace floorline
