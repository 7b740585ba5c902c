#pragma once

#include <map>

#include "tokenizer/added_tokens.h"
#include "tokenizer/sources.h"
#include "tokenizer/tokenizer.h"

namespace floorline {

struct SpecialTokens {
  TokenRoles roles;
  std::vector<AddedToken> added;  // Those with a role too. Any that the vocabulary lacks are numbered in this order.
  std::vector<AddedToken> named;  // Those with a role, and the extra special tokens.
  std::map<int32_t, AddedToken> numbered;  // Those that the files give an id.
};

// Gathers what tokenizer_config.json and its older companions say of special and added tokens, with transformers'
// order of precedence. `default_extras` count where tokenizer_config.json has no list of extra special tokens.
SpecialTokens read_special_tokens(const TokenizerSources& sources, const TokenRoles& default_roles,
                                  const std::vector<AddedToken>& default_extras = {});

// The tokens of tokenizer.json's "added_tokens".
std::vector<AddedToken> read_added_tokens(const Setting& listed);

}  // namespace floorline
