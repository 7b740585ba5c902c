#pragma once

#include "engine/models/network.h"

namespace floorline {

// Each fills in a network whose head is already set. network.cpp has the table of them.

void build_bart(const Config& config, const WeightSource& weights, Network& network);
void build_bert(const Config& config, const WeightSource& weights, Network& network);
void build_distilbert(const Config& config, const WeightSource& weights, Network& network);
void build_gpt2(const Config& config, const WeightSource& weights, Network& network);
void build_llama(const Config& config, const WeightSource& weights, Network& network);
void build_mistral(const Config& config, const WeightSource& weights, Network& network);
void build_mnist(const Config& config, const WeightSource& weights, Network& network);
void build_qwen2(const Config& config, const WeightSource& weights, Network& network);
void build_qwen3(const Config& config, const WeightSource& weights, Network& network);
void build_roberta(const Config& config, const WeightSource& weights, Network& network);
void build_xlm_roberta(const Config& config, const WeightSource& weights, Network& network);

}  // namespace floorline
