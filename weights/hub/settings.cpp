#include "weights/hub/settings.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/environment_variables.h"
#include "base/error.h"
#include "base/names.h"

namespace floorline::hub {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDefaultStallSeconds = 15;
constexpr int64_t kMostStallSeconds = 3600;

// Empty where there is no home folder.
fs::path hub_home() {
  if (fs::path home = first_path({"HF_HOME"}); !home.empty()) return home;
  if (const fs::path caches = first_path({"XDG_CACHE_HOME"}); !caches.empty()) return caches / "huggingface";
  const fs::path home = first_path({"HOME"});
  return home.empty() ? home : home / ".cache/huggingface";
}

bool is_true(const std::string& value) {
  const std::string word = lower_case(value);
  return word == "1" || word == "on" || word == "yes" || word == "true";
}

}  // namespace

fs::path cache_root() {
  if (fs::path root = first_path({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}); !root.empty()) return root;
  if (hub_home().empty()) fail("There is no folder for the Hugging Face cache. Set HOME or HF_HUB_CACHE.");
  return hub_home() / "hub";
}

std::string endpoint() {
  std::string url = first_set({"HF_ENDPOINT"});
  while (url.ends_with('/')) url.pop_back();
  return url.empty() ? "https://huggingface.co" : url;
}

bool is_offline() { return is_true(first_set({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"})); }

bool withholds_token() { return is_true(first_set({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})); }

std::string access_token() {
  std::string token;
  if (withholds_token()) return token;
  if (std::istringstream(first_set({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"})) >> token) return token;
  fs::path file = first_path({"HF_TOKEN_PATH"});
  if (file.empty() && !hub_home().empty()) file = hub_home() / "token";
  std::ifstream(file) >> token;
  return token;
}

std::chrono::milliseconds metadata_timeout(std::chrono::milliseconds most) {
  const std::chrono::duration<double> asked(std::strtod(first_set({"HF_HUB_ETAG_TIMEOUT"}).c_str(), nullptr));
  return asked.count() > 0 && asked < most ? std::chrono::ceil<std::chrono::milliseconds>(asked) : most;
}

std::chrono::seconds stall_timeout() {
  const int64_t seconds = std::strtoll(first_set({"HF_HUB_DOWNLOAD_TIMEOUT"}).c_str(), nullptr, 10);
  return std::chrono::seconds(seconds > 0 ? std::min(seconds, kMostStallSeconds) : kDefaultStallSeconds);
}

std::string certificate_bundle() { return first_set({"CURL_CA_BUNDLE", "SSL_CERT_FILE"}); }

}  // namespace floorline::hub
