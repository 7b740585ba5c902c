#pragma once

#include <chrono>
#include <filesystem>
#include <string>

// The environment variables of the huggingface_hub library, with its meanings and its order of precedence.
namespace floorline::hub {

std::filesystem::path cache_root();
std::string endpoint();  // With no slash at its end.
bool is_offline();
bool withholds_token();
std::string access_token();  // Empty if there is none, or it is withheld.

// `most`, or less if the user asks for less.
std::chrono::milliseconds metadata_timeout(std::chrono::milliseconds most);

// How long a transfer may stand still.
std::chrono::seconds stall_timeout();

// A file of trusted certificates to use in place of the system's, or empty.
std::string certificate_bundle();

}  // namespace floorline::hub
