#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace floorline {

// The value of the first variable that is set and not empty.
std::string first_set(std::initializer_list<const char*> variables);

// The same, with "~" expanded, which a Dockerfile or a .env file leaves as it is.
std::filesystem::path first_path(std::initializer_list<const char*> variables);

}  // namespace floorline
