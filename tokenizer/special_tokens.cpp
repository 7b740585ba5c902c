#include "tokenizer/special_tokens.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace floorline {
namespace {

constexpr std::string_view kRoles[] = {"bos_token", "eos_token", "unk_token", "sep_token",
                                       "pad_token", "cls_token", "mask_token"};

using TokensById = std::map<int32_t, AddedToken>;

AddedToken read_token(const Setting& setting, bool special) {
  if (setting.is_text()) return {.content = setting.text(), .special = special, .normalized = !special};
  special = special || setting["special"].flag_or(false);
  return {.content = setting["content"].text(),
          .special = special,
          .normalized = setting["normalized"].flag_or(!special),
          .single_word = setting["single_word"].flag_or(false),
          .lstrip = setting["lstrip"].flag_or(false),
          .rstrip = setting["rstrip"].flag_or(false)};
}

void append_with_role(const std::string& role, const Setting& token, SpecialTokens& tokens) {
  tokens.added.push_back(read_token(token, true));
  tokens.roles[role] = tokens.added.back().content;
}

// "extra_special_tokens" is a list, or an object that gives each token a role of the model's own.
void append_extra_tokens(const Setting& extras, SpecialTokens& tokens) {
  if (extras.is_object()) {
    for (const std::string& role : extras.keys()) append_with_role(role, extras[role], tokens);
  } else {
    for (const Setting& item : extras.items()) tokens.added.push_back(read_token(item, true));
  }
}

// The special tokens that the files name, in the order in which transformers adds them.
SpecialTokens read_named_tokens(const Setting& config, const Setting& overrides, const TokenRoles& default_roles) {
  SpecialTokens named;
  for (const std::string_view role : kRoles) {
    const Setting& file = overrides.has(role) ? overrides : config;
    const auto fallback = default_roles.find(role);
    if (file[role]) {
      named.added.push_back(read_token(file[role], true));
    } else if (!file.has(role) && fallback != default_roles.end()) {
      named.added.push_back({.content = fallback->second, .special = true});
    } else {
      continue;
    }
    named.roles.emplace(role, named.added.back().content);
  }
  for (const Setting* file : {&overrides, &config}) {
    for (const std::string& key : file->keys()) {
      const Setting value = (*file)[key];
      const bool is_own_role = key.ends_with("_token") && std::ranges::count(kRoles, key) == 0;
      if (is_own_role && (value.is_text() || value.has("content"))) append_with_role(key, value, named);
    }
  }
  append_extra_tokens(config[config.has("extra_special_tokens") ? "extra_special_tokens" : "additional_special_tokens"],
                      named);
  append_extra_tokens(overrides["extra_special_tokens"], named);
  return named;
}

TokensById read_decoder(const Setting& decoder) {
  TokensById tokens;
  for (const std::string& key : decoder.keys()) {
    int32_t id = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), id);
    if (error != std::errc() || end != key.data() + key.size()) decoder[key].refuse("a token under its id");
    tokens[id] = read_token(decoder[key], false);
  }
  return tokens;
}

std::set<std::string, std::less<>> contents_of(const std::vector<AddedToken>& tokens) {
  std::set<std::string, std::less<>> contents;
  for (const AddedToken& token : tokens) contents.insert(token.content);
  return contents;
}

// Before "added_tokens_decoder" there were added_tokens.json and tokenizer.json's list, which overrides it.
TokensById read_older_lists(const Setting& added_file, const Setting& listed, const std::vector<AddedToken>& named) {
  TokensById tokens;
  const auto special_contents = contents_of(named);
  for (const std::string& content : added_file.keys()) {
    const bool special = special_contents.contains(content);
    tokens[added_file[content].id()] = {.content = content, .special = special, .normalized = !special};
  }
  for (const Setting& item : listed.items()) tokens[item["id"].id()] = read_token(item, false);
  return tokens;
}

// In special_tokens_map.json, the older name of the list counts only where nothing else gives one.
bool has_extra_list(const Setting& file) {
  return file.has("extra_special_tokens") ? !file["extra_special_tokens"].is_object()
                                          : file.has("additional_special_tokens");
}

}  // namespace

SpecialTokens read_special_tokens(const TokenizerSources& sources, const TokenRoles& default_roles,
                                  const std::vector<AddedToken>& default_extras) {
  const Setting& config = sources.config;
  const bool is_self_contained = config.has("added_tokens_decoder");
  const Setting overrides = is_self_contained ? Setting() : sources.read_optional("special_tokens_map.json");
  SpecialTokens named = read_named_tokens(config, overrides, default_roles);
  if (!has_extra_list(config)) {
    append_extra_tokens(overrides["additional_special_tokens"], named);
    named.added.insert(named.added.end(), default_extras.begin(), default_extras.end());
  }

  const TokensById numbered = is_self_contained ? read_decoder(config["added_tokens_decoder"])
                                                : read_older_lists(sources.read_optional("added_tokens.json"),
                                                                   sources.description["added_tokens"],
                                                                   read_named_tokens(config, overrides, {}).added);
  SpecialTokens tokens{.roles = std::move(named.roles), .named = named.added, .numbered = numbered};
  for (const auto& [id, token] : numbered) tokens.added.push_back(token);
  for (AddedToken& token : tokens.added) {
    token.special |= std::ranges::any_of(tokens.roles, [&](const auto& role) { return role.second == token.content; });
  }
  const auto known = contents_of(tokens.added);
  for (const AddedToken& token : named.added) {
    if (!known.contains(token.content)) tokens.added.push_back(token);
  }
  return tokens;
}

std::vector<AddedToken> read_added_tokens(const Setting& listed) {
  std::vector<AddedToken> tokens;
  for (const Setting& item : listed.items()) tokens.push_back(read_token(item, false));
  return tokens;
}

}  // namespace floorline
