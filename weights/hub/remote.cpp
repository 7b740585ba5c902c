#include "weights/hub/remote.h"

#include <charconv>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/json_file.h"
#include "weights/hub/settings.h"

namespace floorline::hub {
namespace {

constexpr std::string_view kFileOfEveryModel = "config.json";
constexpr std::chrono::seconds kListingLimit{10};
constexpr size_t kMostListingBytes = 16 << 20;

bool is_redirect(const HttpReply& reply) { return reply.status / 100 == 3; }

// A large file lives on another host, and the hub describes it on the redirect that leads there.
bool describes_linked_file(const HttpReply& reply) {
  return reply.headers.contains("x-linked-etag") && reply.headers.contains("x-linked-size");
}

bool leads_to_file(const HttpReply& reply) { return is_redirect(reply) && describes_linked_file(reply); }
bool leads_to_commit(const HttpReply& reply) { return is_redirect(reply) && reply.headers.contains("x-repo-commit"); }

bool is_followed(const HttpReply& reply) { return is_redirect(reply) && reply.headers.contains("location"); }

bool denies_file(const HttpReply& reply) { return reply.header("x-error-code") == "EntryNotFound"; }

std::string linked_or(const HttpReply& reply, const std::string& linked, const std::string& plain) {
  return reply.header(reply.headers.contains(linked) ? linked : plain);
}

std::optional<Blob> blob_in(const HttpReply& reply) {
  Blob blob{linked_or(reply, "x-linked-etag", "etag")};
  if (blob.etag.starts_with("W/")) blob.etag.erase(0, 2);
  std::erase(blob.etag, '"');
  const std::string size = linked_or(reply, "x-linked-size", "content-length");
  const bool has_size = std::from_chars(size.data(), size.data() + size.size(), blob.size_bytes).ec == std::errc();
  if (!is_plain_word(blob.etag) || !has_size || blob.size_bytes < 0) return std::nullopt;
  return blob;
}

// Without the scheme, and without any password.
std::string host_of(const std::string& url) {
  const size_t at = url.rfind('@'), scheme = url.find("://");
  return url.substr(at != url.npos ? at + 1 : scheme != url.npos ? scheme + 3 : 0);
}

template <typename... Args>
[[noreturn]] void unavailable(fmt::format_string<Args...> clause, Args&&... args) {
  throw Unavailable(fmt::format(clause, std::forward<Args>(args)...));
}

// Returns the first reply that another try would not better, or else the last.
HttpReply persist(const Patience& patience, const std::function<HttpReply(Retries&)>& attempt) {
  for (Retries retries(patience);;) {
    try {
      HttpReply reply = attempt(retries);
      if (!is_transient(reply) || !retries.pause(requested_wait(reply))) return reply;
    } catch (const NetworkError& error) {
      if (!error.is_transient() || !retries.pause()) throw;
    }
  }
}

std::optional<FileNames> files_in(std::string_view model_info, const std::string& commit) {
  try {
    const nlohmann::json info = parse_json(model_info, "the hub's list of files");
    FileNames files;
    for (const nlohmann::json& file : info.at("siblings")) files.insert(file.at("rfilename").get<std::string>());
    if (info.at("sha") != commit || !files.contains(kFileOfEveryModel)) return std::nullopt;
    return files;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Remote::Remote(std::string repository)
    : repository_(std::move(repository)),
      endpoint_(endpoint()),
      host_(host_of(endpoint_)),
      hub_("the hub at " + host_) {}

std::string Remote::commit_of(const std::string& revision, const Patience& patience) {
  const HttpReply reply = head(url_of(revision, kFileOfEveryModel), patience, leads_to_commit);
  if (reply.status != 200 && !leads_to_commit(reply) && !denies_file(reply)) refuse(reply, revision);
  const std::string commit = reply.header("x-repo-commit");
  if (!is_commit(commit)) unavailable("{} named no commit in its answer. Check HF_ENDPOINT and any proxy", hub_);
  if (is_commit(revision) && commit != revision)
    unavailable("{} offers commit {} in place of {}", hub_, commit, revision);
  return served_commit_ = commit;
}

Description Remote::describe(const std::string& commit, std::string_view file, const Patience& patience) {
  const HttpReply reply = head(url_of(commit, file), patience, leads_to_file);
  if (denies_file(reply) && reply.header("x-repo-commit") == commit) return {.is_denied = true};
  if (denies_file(reply) || (reply.status == 404 && !reply.headers.contains("x-error-code"))) {
    // A mirror answers alike for a missing file and for a model that it does not hold.
    if (served_commit_ != commit) commit_of(commit, patience);
    return {};
  }
  if (reply.status != 200 && !leads_to_file(reply)) refuse(reply, commit);
  if (reply.header("x-repo-commit") != commit) unavailable("{} does not offer {} at commit {}", hub_, file, commit);
  std::optional<Blob> blob = blob_in(reply);
  if (!blob) unavailable("{} gave no valid ETag and size for {}. Check HF_ENDPOINT and any proxy", hub_, file);
  return {.blob = std::move(blob)};
}

std::optional<FileNames> Remote::list(const std::string& commit) {
  std::string body;
  const auto on_reply = [](const HttpReply& reply) { return reply.status == 200 || is_followed(reply); };
  const auto on_body = [&](std::string_view bytes) {
    if (body.append(bytes).size() > kMostListingBytes) unavailable("the list of files is too long");
  };
  try {
    send({.url = fmt::format("{}/api/models/{}/revision/{}", endpoint_, repository_, commit),
          .time_limit = metadata_timeout(kListingLimit),
          .on_reply = on_reply,
          .on_body = on_body});
    return files_in(body, commit);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void Remote::download(const std::string& commit, std::string_view file, int64_t first_byte, const ByteSink& sink) {
  const auto is_contents = [](const HttpReply& reply) { return reply.status == 200 || reply.status == 206; };
  const auto resume = [&](Retries& retries) {
    int64_t offset = 0;
    const auto on_reply = [&](const HttpReply& reply) {
      offset = reply.status == 206 ? first_byte : 0;
      return is_contents(reply) || is_followed(reply);
    };
    const auto on_body = [&](std::string_view bytes) {
      sink(std::exchange(offset, offset + bytes.size()), bytes);
      if (offset <= first_byte) return;
      first_byte = offset;
      retries.note_progress();
    };
    return send({.url = url_of(commit, file), .first_byte = first_byte, .on_reply = on_reply, .on_body = on_body});
  };
  try {
    if (const HttpReply reply = persist({}, resume); !is_contents(reply)) refuse(reply, commit);
  } catch (const NetworkError& error) {
    unavailable("the connection to {} broke ({}). Run again to resume", hub_, error.what());
  }
}

std::string Remote::url_of(const std::string& revision, std::string_view file) const {
  std::string url = fmt::format("{}/{}/resolve/{}", endpoint_, repository_, url_escaped(revision));
  for (const std::filesystem::path& part : std::filesystem::path(file)) url += "/" + url_escaped(part.native());
  return url;
}

// The first reply that is enough, or else the last, with the hub's own x- headers from the redirects before it.
HttpReply Remote::head(const std::string& url, const Patience& patience, bool (*is_enough)(const HttpReply&)) {
  const auto ask = [&](const Retries& retries) -> HttpReply {
    std::map<std::string, std::string> earliest;
    const auto on_reply = [&](const HttpReply& reply) {
      for (const auto& header : reply.headers)
        if (header.first.starts_with("x-")) earliest.insert(header);
      return !is_enough(reply);
    };
    HttpReply reply = send({.url = url, .time_limit = retries.time_left(), .on_reply = on_reply});
    earliest.merge(reply.headers);
    return {reply.status, std::move(earliest)};
  };
  try {
    return persist(patience, ask);
  } catch (const NetworkError& error) {
    unavailable("{} cannot be reached ({}). Check the network, or name a model's folder", hub_, error.what());
  }
}

HttpReply Remote::send(const HttpRequest& request) {
  if (is_offline()) unavailable("the hub cannot be reached in offline mode. Unset HF_HUB_OFFLINE to download it");
  if (!http_) http_.emplace(HttpClient::Options{access_token(), certificate_bundle(), stall_timeout()});
  return http_->send(request);
}

void Remote::refuse(const HttpReply& reply, const std::string& revision) const {
  const std::string code = reply.header("x-error-code");
  const auto explain = [&](std::string_view meaning, std::string_view remedy) {
    unavailable("{} {} (HTTP {}). {}", hub_, meaning, reply.status, remedy);
  };
  if (reply.status == 401 && withholds_token())
    explain("has no such model, or wants a token for it", "Check the name, or unset HF_HUB_DISABLE_IMPLICIT_TOKEN");
  if (const auto wait = requested_wait(reply); is_transient(reply) && wait > Retries::kLongestWait)
    explain(fmt::format("asks for a pause of {} s", wait->count()), "Try again after that");
  if (code == "GatedRepo")
    explain("gates this model", "Accept its terms there, and set HF_TOKEN to a token of that account");
  if (reply.status == 401)
    explain("has no such model, or it is private", "Check the name, and that HF_TOKEN is valid and may read it");
  if (reply.status == 403) explain("denies access to this model", "Check that HF_TOKEN may read it");
  if (reply.status == 404 && is_commit(revision))
    explain("does not have commit " + revision, "Check the revision, or remove the model from the cache");
  if (code == "RevisionNotFound") explain(fmt::format("has no revision \"{}\" of it", revision), "Check the revision");
  if (reply.status == 404) explain("has no such model", "Check the name");
  if (reply.status == 429) explain("is limiting requests", "Try again in a few minutes, or set HF_TOKEN");
  if (reply.status >= 500) explain("is failing", "Try again later");
  unavailable("{} gave an unexpected answer (HTTP {}). Check HF_ENDPOINT and any proxy", hub_, reply.status);
}

}  // namespace floorline::hub
