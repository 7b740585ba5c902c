#include "tokenizer/classes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "tokenizer/bert_text.h"
#include "tokenizer/byte_level.h"
#include "tokenizer/byte_pairs.h"
#include "tokenizer/character_map.h"
#include "tokenizer/description.h"
#include "tokenizer/metaspace.h"
#include "tokenizer/special_tokens.h"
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
  pipeline.decoder = decode_byte_level;
  pipeline.closes_spaces = false;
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
  pipeline.pre_tokenizer = MetaspaceSplitter{.adds_space = adds_space};
  pipeline.model = Unigram(pipeline.vocabulary, file, unknown_id);
  pipeline.decoder = MetaspaceDecoder{.drops_first_space = adds_space};
}

// What a .model file marks as a symbol is an added token, unless the settings have their own list of those.
std::vector<AddedToken> symbols_of(const SentencePieceFile& file) {
  using enum SentencePieceFile::Kind;
  std::vector<AddedToken> symbols;
  for (const auto& [text, score, kind] : file.entries) {
    if (kind == kControl || kind == kUserDefined) symbols.push_back({.content = text, .special = kind == kControl});
  }
  return symbols;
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
  pipeline.decoder = WordJoiner{.continuation_prefix = "##", .closes_spaces = true};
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
  const auto id_if_asked = [&](const std::string& role) {
    return sources.config["add_" + role].flag_or(false) ? id_of_role(role, tokens.roles, pipeline) : std::nullopt;
  };
  pipeline.post_processor = sources.description
                                ? read_post_processor(sources.description)
                                : PostProcessor::plain(id_if_asked("bos_token"), id_if_asked("eos_token"));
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
  SentencePieceFile file = sources.description ? read_sentence_pieces(sources.description)
                                               : SentencePieceFile::read(sources.find_older("sentencepiece.bpe.model"));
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
  SentencePieceFile file = sources.description ? read_sentence_pieces(sources.description)
                                               : SentencePieceFile::read(sources.find_older("spiece.model"));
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

void build_as_described(const TokenizerSources& sources, TokenizerPipeline& pipeline) {
  const Setting& description = sources.description;
  if (!description) fail("{}. Its class of tokenizer needs that file.", sources.files.lacks("tokenizer.json"));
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
  const auto unknown =
      std::ranges::find(file.entries, SentencePieceFile::Kind::kUnknown, &SentencePieceFile::Entry::kind);
  build_unigram_stages(file, unknown - file.entries.begin(), /*adds_space=*/true, pipeline);
  add_tokens(read_special_tokens(sources, {}, symbols_of(file)), sources.config, pipeline);
  pipeline.post_processor = PostProcessor::plain();
}

}  // namespace floorline
