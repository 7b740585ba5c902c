// Builders that follow transformers' tokenizer classes. Most take little but the vocabulary from tokenizer.json: their
// stages are fixed, and tokenizer_config.json alone sets the options.
#pragma once

#include "tokenizer/pipeline.h"
#include "tokenizer/sources.h"

namespace floorline {

void build_bert(const TokenizerSources& sources, TokenizerPipeline& pipeline);
void build_gpt2(const TokenizerSources& sources, TokenizerPipeline& pipeline);
void build_roberta(const TokenizerSources& sources, TokenizerPipeline& pipeline);
void build_xlm_roberta(const TokenizerSources& sources, TokenizerPipeline& pipeline);
void build_t5(const TokenizerSources& sources, TokenizerPipeline& pipeline);
void build_llama(const TokenizerSources& sources, TokenizerPipeline& pipeline);
void build_qwen2(const TokenizerSources& sources, TokenizerPipeline& pipeline);

// The generic class runs the stages that tokenizer.json describes, or else those that it makes of tokenizer.model.
void build_as_described(const TokenizerSources& sources, TokenizerPipeline& pipeline);

inline constexpr std::string_view kSentencePieceFiles[] = {"spiece.model", "sentencepiece.bpe.model",
                                                           "tokenizer.model"};

// For one of those files with no class: the ids are the file's own, and nothing is put around a text.
void build_bare_sentence_piece(const TokenizerSources& sources, TokenizerPipeline& pipeline);

}  // namespace floorline
