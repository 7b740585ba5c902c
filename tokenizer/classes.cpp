#include "tokenizer/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "tokenizer/bert_text.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/byte_pairs.h"
#include "tokenizer/character_map.h"
#include "tokenizer/composition.h"
#include "tokenizer/decoding.h"
#include "tokenizer/description.h"
#include "tokenizer/metaspace.h"
#include "tokenizer/normalizers.h"
#include "tokenizer/sentence_piece_merges.h"
#include "tokenizer/special_tokens.h"
#include "tokenizer/split.h"
#include "tokenizer/unigram.h"
#include "tokenizer/word_piece.h"

namespace floorline {
namespace {

std::optional<int32_t> id_of_role(std::string_view role, const TokenRoles& roles, const TokenizerPipeline& pipeline) {
  const auto found = roles.find(role);
  return found == roles.end() ? std::nullopt : pipeline.added_vocabulary.ids().find(found->second);
}

// As in transformers, the ids in the files only set the order: new tokens are numbered on from the vocabulary's size.
void add_tokens(const SpecialTokens& tokens, const Setting& config, TokenizerPipeline& pipeline) {
  auto next_id = static_cast<int32_t>(pipeline.vocabulary.ids().size());
  std::map<int32_t, const AddedToken*> latest;
  for (const AddedToken& token : tokens.added) {
    if (token.content.empty()) continue;
    std::optional<int32_t> known = pipeline.added_vocabulary.ids().find(token.content);
    if (!known) known = pipeline.vocabulary.ids().find(token.content);
    const int32_t id = known ? *known : next_id++;
    pipeline.added_vocabulary.add(token.content, id);
    if (token.special) pipeline.special_ids.insert(id);
    latest[id] = &token;
  }
  const bool splits_special = config["split_special_tokens"].flag_or(false);
  for (const auto& [id, token] : latest) {
    const std::optional<int32_t> emitted = token->special && splits_special ? std::nullopt : std::optional(id);
    if (token->normalized) {
      const std::string spelling = pipeline.normalizer(token->content).text;
      pipeline.normalized_tokens.add(spelling, *token, emitted);
      pipeline.added_vocabulary.respell(id, spelling);
    } else {
      pipeline.raw_tokens.add(token->content, *token, emitted);
    }
  }
  pipeline.roles = tokens.roles;
  pipeline.pad_id = id_of_role("pad_token", tokens.roles, pipeline);
  pipeline.mask_id = id_of_role("mask_token", tokens.roles, pipeline);
}

const std::string& needed_token(std::string_view role, const SpecialTokens& tokens, const TokenizerSources& sources) {
  const auto found = tokens.roles.find(role);
  if (found == tokens.roles.end() || found->second.empty()) {
    fail("{}: \"{}\" is empty, and the tokenizer needs it. Remove the key from its files to get the default.",
         sources.files.name(), role);
  }
  return found->second;
}

int32_t needed_id(std::string_view role, const SpecialTokens& tokens, const TokenizerSources& sources,
                  const TokenizerPipeline& pipeline) {
  return *pipeline.added_vocabulary.ids().find(needed_token(role, tokens, sources));
}

void build_byte_level_stages(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  if (sources.description) {
    const Setting model = model_of(sources.description, "BPE");
    pipeline.vocabulary = Vocabulary::read_ids(model["vocab"]);
    pipeline.model = BytePairs(pipeline.vocabulary, model["merges"]);
  } else {
    pipeline.vocabulary = Vocabulary::read_ids(Setting::read(sources.find_older("vocab.json")));
    pipeline.model = BytePairs(pipeline.vocabulary, sources.find_older("merges.txt"));
  }
  pipeline.normalizer = leave_unchanged;
  pipeline.pre_tokenizer = ByteLevelSplitter{.adds_space = sources.config["add_prefix_space"].flag_or(false)};
  pipeline.decoders = {ByteLevelDecoder()};
  pipeline.keeps_spaces = true;
}

// "add_bos_token" and "add_eos_token" count only where there is no tokenizer.json.
PostProcessor choose_post_processor(const TokenizerSources& sources, const TokenizerPipeline& pipeline) {
  if (sources.description) return read_post_processor(sources.description);
  const auto id_if_asked = [&](const std::string& role) {
    return sources.config["add_" + role].flag_or(false) ? id_of_role(role, pipeline.roles, pipeline) : std::nullopt;
  };
  return PostProcessor::plain(id_if_asked("bos_token"), id_if_asked("eos_token"));
}

SpecialTokens read_roberta_tokens(const TokenizerSources& sources, const std::vector<AddedToken>& extras = {}) {
  return read_special_tokens(sources,
                             {{"bos_token", "<s>"},
                              {"eos_token", "</s>"},
                              {"unk_token", "<unk>"},
                              {"sep_token", "</s>"},
                              {"pad_token", "<pad>"},
                              {"cls_token", "<s>"},
                              {"mask_token", "<mask>"}},
                             extras);
}

void build_unigram_stages(const SentencePieceFile& file, int32_t unknown_id, bool adds_space,
                          TokenizerPipeline& pipeline) {
  pipeline.vocabulary = file.vocabulary();
  pipeline.normalizer = CharacterMap(file.character_map, file.source);
  pipeline.pre_tokenizer = MetaspaceSplitter{.scheme = adds_space ? SpaceScheme::kAlways : SpaceScheme::kNever};
  pipeline.model = Unigram(pipeline.vocabulary, file, unknown_id);
  pipeline.decoders = {decode_each(MetaspaceDecoder{.drops_first_space = adds_space})};
}

// These classes make a unigram model without byte fallback of whatever they are given.
SentencePieceFile read_unigram_file(const TokenizerSources& sources, std::string_view name) {
  if (sources.description) return read_sentence_pieces(sources.description);
  SentencePieceFile file = SentencePieceFile::read(sources.find_older(name));
  if (!file.is_unigram || file.falls_back_to_bytes) {
    fail(
        "{}: expected a SentencePiece model of the unigram type without byte fallback for this class, found another. "
        "Pass the ids with --tensors.",
        file.source);
  }
  return file;
}

std::vector<Decoder> marked_space_decoders(bool has_byte_tokens, bool drops_first_space) {
  std::vector<Decoder> decoders{decode_each(MetaspaceDecoder{.drops_first_space = false})};
  if (has_byte_tokens) decoders.emplace_back(ByteTokenDecoder());
  if (drops_first_space) decoders.emplace_back(Stripper{.character = " ", .from_start = 1, .is_fused = true});
  return decoders;
}

// The file's own model, over a whole text in which the normalizer has marked the spaces.
void build_whole_text_stages(SentencePieceFile file, SentencePieceManner manner, TokenizerPipeline& pipeline) {
  pipeline.vocabulary = file.vocabulary();
  pipeline.pre_tokenizer = keep_whole;
  if (file.is_unigram) {
    for (SentencePieceFile::Entry& entry : file.entries) {  // Only transformers finds "<0x41>" in a text.
      if (manner == SentencePieceManner::kLibrary && entry.kind != SentencePieceFile::Kind::kNormal) entry.text.clear();
    }
    pipeline.model = Unigram(pipeline.vocabulary, file, file.unknown_id());
    return;
  }
  pipeline.model = derive_merges(pipeline.vocabulary, file, manner,
                                 {.spelling = Spelling::kCharacters,
                                  .falls_back_to_bytes = file.falls_back_to_bytes,
                                  .unknown_id = file.unknown_id(),
                                  .fuses_unknown = true});
  pipeline.keeps_spaces = true;
}

Replacer space_marker() { return {Pattern::literal(" "), std::string(kSpaceMark)}; }

// What a .model file marks as a symbol is an added token, unless the settings have their own list of those.
std::vector<AddedToken> symbols_of(const SentencePieceFile& file) {
  using enum SentencePieceFile::Kind;
  std::vector<AddedToken> symbols;
  for (const auto& [text, score, kind] : file.entries) {
    if (kind == kControl || kind == kUserDefined) symbols.push_back({.content = text, .special = kind == kControl});
  }
  return symbols;
}

// transformers puts no space before a text here, though the file may ask for one.
void build_generic_sentence_piece(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  SentencePieceFile file = SentencePieceFile::read(sources.find_older("tokenizer.model"));
  const SpecialTokens tokens = read_special_tokens(sources, file.roles, symbols_of(file));
  const Vocabulary original = file.vocabulary();
  for (const auto& [id, token] : tokens.numbered) {  // These take the places of entries that were kept spare.
    if (id >= 0 && id < std::ssize(file.entries) && !original.ids().find(token.content))
      file.entries[id].text = token.content;
  }
  build_whole_text_stages(file, SentencePieceManner::kTransformers, pipeline);
  pipeline.normalizer = normalize_in_turn(CharacterMap(file.character_map, file.source), space_marker());
  pipeline.decoders = marked_space_decoders(file.falls_back_to_bytes, /*drops_first_space=*/false);
  add_tokens(tokens, sources.config, pipeline);
  pipeline.post_processor = choose_post_processor(sources, pipeline);
}

// As the SentencePiece library has it.
Normalizer own_normalizer(const SentencePieceFile& file) {
  constexpr std::string_view kExtraSpaces = R"((?<![ \x{2581}])[ \x{2581}]+\z|\A +| (?= ))";  // At the end, marks too.
  Normalizer normalizer = CharacterMap(file.character_map, file.source);
  if (file.squeezes_spaces)
    normalizer = normalize_in_turn(std::move(normalizer), Replacer{Pattern::regex(kExtraSpaces), ""});
  if (file.adds_space) normalizer = normalize_in_turn(std::move(normalizer), Prepender{" "});
  return normalize_in_turn(std::move(normalizer), space_marker());
}

std::vector<std::string> read_sentinels(const Setting& count) {
  constexpr int kMostSentinels = 100'000;
  if (count && count.id() > kMostSentinels) count.refuse(fmt::format("at most {}", kMostSentinels));
  std::vector<std::string> sentinels(count ? count.id() : 100);
  for (size_t i = 0; i < sentinels.size(); ++i) sentinels[i] = fmt::format("<extra_id_{}>", i);
  return sentinels;
}

Vocabulary read_word_list(const TokenizerSources& sources) {
  const std::filesystem::path file = sources.find_older("vocab.txt");
  const Setting size = Setting::read(sources.files.find("config.json"))["vocab_size"];
  return Vocabulary::read_lines(file, size ? std::optional<size_t>(size.id()) : std::nullopt);
}

}  // namespace

void build_bert(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  const auto& [files, config, description] = sources;
  pipeline.vocabulary =
      description ? Vocabulary::read_ids(model_of(description, "WordPiece")["vocab"]) : read_word_list(sources);
  const SpecialTokens tokens = read_special_tokens(sources, {{"unk_token", "[UNK]"},
                                                             {"sep_token", "[SEP]"},
                                                             {"pad_token", "[PAD]"},
                                                             {"cls_token", "[CLS]"},
                                                             {"mask_token", "[MASK]"}});
  const bool lowercase = config["do_lower_case"].flag_or(true);
  pipeline.normalizer = BertNormalizer{.clean = true,
                                       .isolate_han = config["tokenize_chinese_chars"].flag_or(true),
                                       .strip_accents = config["strip_accents"].flag_or(lowercase),
                                       .lowercase = lowercase};
  pipeline.pre_tokenizer = split_bert_words;
  pipeline.model = WordPiece(pipeline.vocabulary, {.unknown_token = needed_token("unk_token", tokens, sources)});
  pipeline.decoders = {decode_each(WordJoiner{.continuation_prefix = "##", .closes_spaces = true})};
  add_tokens(tokens, config, pipeline);
  pipeline.post_processor = PostProcessor::bert(needed_id("cls_token", tokens, sources, pipeline),
                                                needed_id("sep_token", tokens, sources, pipeline));
}

void build_gpt2(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  build_byte_level_stages(sources, pipeline);
  const std::string end = "<|endoftext|>";
  const SpecialTokens tokens =
      read_special_tokens(sources, {{"unk_token", end}, {"bos_token", end}, {"eos_token", end}});
  add_tokens(tokens, sources.config, pipeline);
  pipeline.post_processor = choose_post_processor(sources, pipeline);
}

void build_roberta(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  build_byte_level_stages(sources, pipeline);
  const SpecialTokens tokens = read_roberta_tokens(sources);
  add_tokens(tokens, sources.config, pipeline);
  pipeline.post_processor = PostProcessor::roberta(needed_id("cls_token", tokens, sources, pipeline),
                                                   needed_id("sep_token", tokens, sources, pipeline));
  pipeline.post_processor.trims_offsets = sources.config["trim_offsets"].flag_or(true);
  pipeline.post_processor.keeps_first_space = sources.config["add_prefix_space"].flag_or(false);
}

void build_xlm_roberta(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  SentencePieceFile file = read_unigram_file(sources, "sentencepiece.bpe.model");
  const SpecialTokens tokens = read_roberta_tokens(sources, symbols_of(file));
  if (!sources.description) {  // fairseq has four tokens in the place of the file's first three, and the mask last.
    const auto entry = [&](std::string_view role) {
      return SentencePieceFile::Entry{needed_token(role, tokens, sources)};
    };
    auto& entries = file.entries;
    entries.erase(entries.begin(), entries.begin() + std::min<ptrdiff_t>(3, std::ssize(entries)));
    entries.insert(entries.begin(), {entry("bos_token"), entry("pad_token"), entry("eos_token"), entry("unk_token")});
    entries.push_back(entry("mask_token"));
  }
  build_unigram_stages(file, /*unknown_id=*/3, sources.config["add_prefix_space"].flag_or(true), pipeline);
  add_tokens(tokens, sources.config, pipeline);
  pipeline.post_processor = PostProcessor::roberta(needed_id("bos_token", tokens, sources, pipeline),
                                                   needed_id("eos_token", tokens, sources, pipeline));
}

void build_t5(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  SentencePieceFile file = read_unigram_file(sources, "spiece.model");
  const std::vector<std::string> sentinels = read_sentinels(sources.config["extra_ids"]);
  std::vector<AddedToken> extras = symbols_of(file);
  for (const std::string& sentinel : sentinels) extras.push_back({.content = sentinel, .special = true});
  if (!sources.description) {
    for (auto sentinel = sentinels.rbegin(); sentinel != sentinels.rend(); ++sentinel)
      file.entries.push_back({*sentinel});
  }
  build_unigram_stages(file, /*unknown_id=*/2, /*adds_space=*/true, pipeline);
  const SpecialTokens tokens =
      read_special_tokens(sources, {{"eos_token", "</s>"}, {"unk_token", "<unk>"}, {"pad_token", "<pad>"}}, extras);
  add_tokens(tokens, sources.config, pipeline);
  pipeline.post_processor = PostProcessor::t5(needed_id("eos_token", tokens, sources, pipeline));
}

void build_llama(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  // Some checkpoints name this class by mistake, and it would drop every space of their texts.
  if (is_byte_level(sources.description)) return build_as_described(sources, pipeline);
  constexpr BytePairOptions kOptions{.spelling = Spelling::kMarkedSpaces, .falls_back_to_bytes = true};
  std::vector<AddedToken> symbols;
  if (sources.description) {
    const Setting model = model_of(sources.description, "BPE");
    pipeline.vocabulary = Vocabulary::read_ids(model["vocab"]);
    pipeline.model = BytePairs(pipeline.vocabulary, model["merges"], kOptions);
  } else {
    const SentencePieceFile file = SentencePieceFile::read(sources.find_older("tokenizer.model"));
    pipeline.vocabulary = file.vocabulary();
    pipeline.model = derive_merges(pipeline.vocabulary, file, SentencePieceManner::kTransformers, kOptions);
    symbols = symbols_of(file);
  }
  const bool adds_space = sources.config["add_prefix_space"].flag_or(true);
  const SpaceScheme scheme = sources.config["legacy"].flag_or(false) ? SpaceScheme::kAlways : SpaceScheme::kFirst;
  pipeline.normalizer = leave_unchanged;
  pipeline.pre_tokenizer = MetaspaceSplitter{
      .drops_whitespace = false, .scheme = adds_space ? scheme : SpaceScheme::kNever, .splits = false};
  pipeline.decoders = marked_space_decoders(/*has_byte_tokens=*/true, adds_space);
  pipeline.keeps_spaces = true;
  add_tokens(
      read_special_tokens(sources, {{"unk_token", "<unk>"}, {"bos_token", "<s>"}, {"eos_token", "</s>"}}, symbols),
      sources.config, pipeline);
  pipeline.post_processor = choose_post_processor(sources, pipeline);
}

void build_qwen2(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  constexpr std::string_view kWords = R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
                                      R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
  build_byte_level_stages(sources, pipeline);
  pipeline.normalizer = compose_canonically;
  pipeline.pre_tokenizer = PatternSplitter{Pattern::regex(kWords)};
  if (sources.config["add_prefix_space"].flag_or(false))
    pipeline.pre_tokenizer =
        split_in_turn(pipeline.pre_tokenizer, ByteLevelSplitter{.adds_space = true, .splits = false});
  const std::string end = "<|endoftext|>";
  SpecialTokens tokens = read_special_tokens(sources, {{"unk_token", end}, {"eos_token", end}, {"pad_token", end}});
  // The class adds these again, which undoes any options that the files give them.
  for (const AddedToken& token : tokens.named) tokens.added.push_back({.content = token.content, .special = true});
  add_tokens(tokens, sources.config, pipeline);
  pipeline.post_processor = choose_post_processor(sources, pipeline);
}

void build_as_described(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  const Setting& description = sources.description;
  if (!description) return build_generic_sentence_piece(sources, pipeline);
  read_stages(description, pipeline);

  TokenRoles defaults;
  if (const Setting padding = description["padding"]) defaults["pad_token"] = padding["pad_token"].text();
  SpecialTokens tokens = read_special_tokens(sources, defaults);
  const std::vector<AddedToken> listed = read_added_tokens(description["added_tokens"]);
  tokens.added.insert(tokens.added.begin(), listed.begin(), listed.end());
  add_tokens(tokens, sources.config, pipeline);
}

void build_bare_sentence_piece(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  const auto name = std::ranges::find_if(kSentencePieceFiles, [&](auto name) { return sources.files.may_have(name); });
  const auto file = SentencePieceFile::read(sources.find_older(*name));
  if (file.ends_words_with_space) fail("{}: treat_whitespace_as_suffix is set. {}", file.source, kUnsupportedTokenizer);
  std::vector<AddedToken> symbols = symbols_of(file);
  pipeline.post_processor = PostProcessor::plain();
  if (file.is_unigram && !file.falls_back_to_bytes) {
    build_unigram_stages(file, file.unknown_id(), /*adds_space=*/true, pipeline);
    return add_tokens(read_special_tokens(sources, {}, symbols), sources.config, pipeline);
  }
  build_whole_text_stages(file, SentencePieceManner::kLibrary, pipeline);
  pipeline.decoders = marked_space_decoders(file.falls_back_to_bytes, file.adds_space);
  // The library looks for a user's symbols in the normalized text, as they are spelled.
  for (AddedToken& symbol : symbols) symbol.normalized = !symbol.special;
  pipeline.normalizer = leave_unchanged;
  add_tokens(read_special_tokens(sources, {}, symbols), sources.config, pipeline);
  pipeline.normalizer = own_normalizer(file);
}

}  // namespace floorline
