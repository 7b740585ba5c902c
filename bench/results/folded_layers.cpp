#include "bench/results/folded_layers.h"

#include <algorithm>

#include "engine/graph/scope_name.h"

namespace floorline {
namespace {

struct Twig {
  std::string key;  // "*" for the blocks of a stack.
  FoldedLayer layer;
  std::vector<Twig> children;
};

Twig& twig_for(Twig& parent, const std::string& word) {
  const bool is_block = word.find_first_not_of("0123456789") == word.npos;
  const std::string key = is_block ? "*" : word;
  const auto found = std::ranges::find(parent.children, key, &Twig::key);
  if (found == parent.children.end())
    return parent.children.emplace_back(Twig{.key = key, .layer = {.label = word, .is_fused = true}});
  if (std::string& label = found->layer.label; label != word) label = label.substr(0, label.find('-')) + '-' + word;
  return *found;
}

void add_numbers(const Json& object, FoldedLayer& layer) {
  for (const auto& entry : object.items())
    if (entry.value().is_number()) layer.figures[entry.key()] += entry.value().get<double>();
}

// A stack shares its row with the modules that hold nothing else.
void list_twigs(const Twig& twig, const std::string& prefix, int depth, std::vector<FoldedLayer>& rows) {
  if (twig.children.size() == 1 && !twig.children[0].children.empty() &&
      (twig.children[0].key == "*" || twig.children[0].children[0].key == "*")) {
    const size_t first = rows.size();
    list_twigs(twig.children[0], prefix + twig.layer.label + '.', depth, rows);
    rows[first].figures = twig.layer.figures;
    return;
  }
  FoldedLayer& row = rows.emplace_back(twig.layer);
  row.label = prefix + row.label;
  row.depth = depth;
  for (const Twig& child : twig.children) list_twigs(child, "", depth + 1, rows);
}

}  // namespace

double FoldedLayer::figure(std::string_view key) const {
  const auto found = figures.find(key);
  return found == figures.end() ? 0 : found->second;
}

std::vector<FoldedLayer> fold_layers(const Json& layers) {
  Twig model{.layer = {.label = "total"}};
  for (const Json& layer : layers) {
    Twig* twig = &model;
    const bool is_range = field(layer, "kind") == "range";
    if (const std::string range = text_at(layer, is_range ? "name" : "range"); !range.empty())
      twig = &twig_for(model, '[' + range + ']');
    for (const std::string& name : path_to(is_range ? "" : text_at(layer, "name")))
      twig = &twig_for(*twig, name.substr(name.rfind('.') + 1));
    add_numbers(layer, twig->layer);
    add_numbers(field(layer, "parts_us"), twig->layer);
    twig->layer.is_fused &= !layer.at("fused_into").is_null();
  }

  std::vector<FoldedLayer> rows;
  FoldedLayer rest{.label = "(outside these)", .depth = 1, .figures = model.layer.figures};
  for (const Twig& child : model.children) {
    list_twigs(child, "", 1, rows);
    for (auto& [key, value] : rest.figures) value -= child.layer.figure(key);
  }
  rows.insert(rows.end(), {rest, model.layer});
  return rows;
}

}  // namespace floorline
