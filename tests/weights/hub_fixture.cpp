#include "tests/weights/hub_fixture.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/fake_clock.h"
#include "weights/hub/folder_or_hub.h"

namespace floorline::test {

const std::string& weights() {
  static const std::string contents = [] {
    std::string lines;
    for (int i = 1; i <= 50'000; ++i) lines += std::to_string(i) + '\n';
    return lines;
  }();
  return contents;
}

std::string header(std::string_view name, std::string_view value) { return fmt::format("{}: {}", name, value); }

bool is_for_weights(const Request& request) { return request.path.ends_with("/model.safetensors"); }
bool downloads_weights(const Request& request) { return request.method == "GET" && is_for_weights(request); }

Reply weights_in_range(const Request& request) {
  constexpr std::string_view kRange = "Range: bytes=";
  const size_t at = request.headers.find(kRange);
  if (at == std::string::npos) return {.body = weights()};
  return {.status = 206, .body = weights().substr(std::stoul(request.headers.substr(at + kRange.size())))};
}

Reply mirror(const Request& request) {
  const bool is_config = request.path.ends_with("/config.json");
  if (!is_config && !is_for_weights(request)) return {.status = 404};
  Reply reply = is_config ? Reply{.body = "{}\n"} : weights_in_range(request);
  reply.headers = {header("X-Repo-Commit", kCommit),
                   is_config ? fmt::format("ETag: W/\"{}\"", kConfigEtag) : fmt::format("etag: \"{}\"", kWeightsEtag)};
  return reply;
}

Reply busy(int status) { return {status, {"Retry-After: 0"}}; }

Reply Commits::operator()(const Request& request) const {
  if (request.path.starts_with("/api/")) {
    if (manner == Manner::kPlainMirror) return {.status = 404};
    const std::string commit = fs::path(request.path).filename();
    nlohmann::json info{{"sha", commit}};
    for (const auto& file : files.at(commit)) info["siblings"].push_back({{"rfilename", file.first}});
    return {.body = info.dump()};
  }
  constexpr std::string_view kResolve = "/resolve/";
  const std::string rest = request.path.substr(request.path.find(kResolve) + kResolve.size());
  const std::string revision = rest.substr(0, rest.find('/')), commit = revision == "main" ? main : revision;
  const auto file = files.at(commit).find(rest.substr(revision.size() + 1));
  if (file == files.at(commit).end()) {
    if (manner != Manner::kHub) return {.status = 404};
    return {404, {"X-Error-Code: EntryNotFound", header("X-Repo-Commit", commit)}};
  }
  const std::string etag = std::to_string(std::hash<std::string>()(file->second));
  return {200, {header("X-Repo-Commit", commit), header("ETag", etag)}, file->second};
}

Hub::Hub() {
  for (const char* variable : {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE",
                               "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                               "HF_HUB_DOWNLOAD_TIMEOUT", "HF_HUB_ETAG_TIMEOUT"})
    set(variable, "");
  set("HF_HOME", home.path());
  set("HF_ENDPOINT", server.url() + "/");
  set("no_proxy", "*");
}

Hub::~Hub() {
  for (const auto& [variable, value] : earlier_)
    value ? setenv(variable.c_str(), value->c_str(), 1) : unsetenv(variable.c_str());
}

void Hub::set(const char* variable, const std::string& value) {
  const char* earlier = std::getenv(variable);
  earlier_.emplace(variable, earlier ? std::optional<std::string>(earlier) : std::nullopt);
  setenv(variable, value.c_str(), 1);
}

std::string Hub::fetch(const char* file, const std::string& model) {
  return read_file(open_model_files(model)->find(file).value(), 1 << 20);
}

std::vector<double> Hub::pauses_in(const std::function<void()>& work) {
  const FakeClock clock;
  work();
  return clock.sleeps_seconds();
}

void Hub::answer_all(const Reply& reply) {
  server.set_handler([=](const Request&) { return reply; });
}

void Hub::answer_download(const Reply& reply) {
  server.set_handler([=](const Request& request) { return downloads_weights(request) ? reply : mirror(request); });
}

void Hub::answer_first(const std::string& start, std::vector<Reply> replies, LoopbackServer::Handler usual) {
  server.set_handler([start, replies = std::move(replies), usual = std::move(usual),
                      used = size_t{0}](const Request& request) mutable {
    return request.headers.starts_with(start) && used < replies.size() ? replies[used++] : usual(request);
  });
}

void Hub::cache(const std::string& folder, std::initializer_list<const char*> files, const char* commit) const {
  home.write(fmt::format("hub/{}/refs/main", folder), commit);
  for (const char* file : files) home.write(fmt::format("hub/{}/snapshots/{}/{}", folder, commit, file), "cached");
}

void Hub::leave_partial(const std::string& bytes) const {
  home.write(fmt::format("{}/blobs/{}.incomplete", repository.native(), kWeightsEtag), bytes);
}

std::vector<fs::path> Hub::partial_files() const {
  std::vector<fs::path> paths;
  for (const fs::path& path : fs::directory_iterator(repository / "blobs"))
    if (path.extension() == ".incomplete") paths.push_back(path);
  return paths;
}

}  // namespace floorline::test
