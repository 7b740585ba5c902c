#include "base/environment_variables.h"

#include <cstdlib>

namespace floorline {

std::string first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables)
    if (const char* value = std::getenv(variable); value && *value) return value;
  return "";
}

std::filesystem::path first_path(std::initializer_list<const char*> variables) {
  const std::string path = first_set(variables);
  return path.starts_with("~/") ? first_set({"HOME"}) + path.substr(1) : path;
}

}  // namespace floorline
