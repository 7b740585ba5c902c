#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/whole_file.h"
#include "tests/support/files.h"
#include "tokenizer/tokenizer.h"
#include "weights/hub/folder_or_hub.h"

namespace floorline::test {

using FileContents = std::map<std::string, std::string>;
using Ids = std::vector<int32_t>;

inline constexpr EncodeOptions kBare{.add_special_tokens = false};

inline constexpr char kVocabulary[] = "[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\na\nb\n##a\n##b\nab\n!\n";

inline std::string tokenizer_fixture(const std::string& name) {
  return read_file(fixture("tokenizers/" + name), 1 << 20);
}

inline FileContents gpt2_files() {
  return {{"vocab.json", tokenizer_fixture("vocab.json")}, {"merges.txt", tokenizer_fixture("merges.txt")}};
}

inline FileContents t5_files() {
  return {{"spiece.model", tokenizer_fixture("unigram.model")},
          {"tokenizer_config.json", R"({"tokenizer_class": "T5Tokenizer", "clean_up_tokenization_spaces": true})"}};
}

inline FileContents llama_files() {
  return {{"tokenizer.model", tokenizer_fixture("byte_fallback.model")},
          {"tokenizer_config.json", R"({"tokenizer_class": "LlamaTokenizer"})"}};
}

inline FileContents qwen2_files() {
  FileContents files = gpt2_files();
  files["config.json"] = R"({"model_type": "qwen2"})";
  return files;
}

inline Tokenizer tokenizer_of(const FileContents& files) {
  const ScratchFolder folder;
  for (const auto& [name, contents] : files) folder.write(name, contents);
  return Tokenizer(*open_model_files(folder.path()));
}

inline Ids ids_of(const Encoding& encoding) {
  Ids ids;
  for (const Token& token : encoding) ids.push_back(token.id);
  return ids;
}

}  // namespace floorline::test
