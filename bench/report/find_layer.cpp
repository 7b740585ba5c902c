#include "bench/report/find_layer.h"

#include <fnmatch.h>

#include "base/error.h"

namespace floorline {
namespace {

const Layer* first_match(const Layer& parent, const std::string& pattern) {
  for (const Layer& child : parent.children) {
    if (fnmatch(pattern.c_str(), child.name.c_str(), 0) == 0) return &child;
    if (const Layer* found = first_match(child, pattern)) return found;
  }
  return nullptr;
}

// "layer.0-5.ffn" is "layer.0.ffn".
std::string in_first_block(std::string name) {
  for (size_t dash = name.find('-'); dash != name.npos; dash = name.find('-', dash + 1)) {
    const size_t end = std::min(name.find_first_not_of("0123456789", dash + 1), name.size());
    if (end > dash + 1) name.erase(dash, end - dash);
  }
  return name;
}

}  // namespace

std::string find_range(const Profile& profile, const std::string& name) {
  // A row such as "q_lin+k_lin+v_lin" or "lin1 +gelu" is one step, which its first name finds.
  const std::string first = in_first_block(name.substr(0, name.find_first_of(" +")));
  for (const std::string& pattern : {first, "*." + first})
    for (const PassProfile& pass : profile.phases)
      if (const Layer* layer = first_match(pass.model, pattern))
        return layer->fused_into ? pass.steps[layer->step].name : layer->name;
  const std::vector<StepProfile>& steps = profile.phases.front().steps;
  fail("--ncu: expected a layer's name, such as {}, found \"{}\". --group step lists them.",
       steps[steps.size() / 2].name, name);
}

}  // namespace floorline
