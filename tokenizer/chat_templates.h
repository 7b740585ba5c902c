#pragma once

#include <map>
#include <string>

#include "weights/model_files.h"

namespace floorline {

// The Jinja sources of a checkpoint's chat templates by name, where its only one is "default". Throws if it has none.
std::map<std::string, std::string> read_chat_templates(const ModelFiles& files);

}  // namespace floorline
