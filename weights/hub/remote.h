#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "weights/hub/http.h"
#include "weights/hub/name.h"
#include "weights/hub/retries.h"

namespace floorline::hub {

// The hub could not be asked, or refused to answer. The message is a clause: "the hub at ... cannot be reached".
class Unavailable : public Error {
 public:
  using Error::Error;
};

// A file's contents, as the hub describes them.
struct Blob {
  std::string etag;  // Safe as a file's name.
  int64_t size_bytes = 0;
};

// With neither, the answer was a bare 404, which a mirror gives for an absent file and a proxy for a passing fault.
struct Description {
  std::optional<Blob> blob;
  bool is_denied = false;  // The hub said that this very commit has no such file.
};

// Takes the bytes that belong at an offset in the file.
using ByteSink = std::function<void(int64_t offset, std::string_view bytes)>;

// One repository on the hub. Nothing touches the network until it is asked.
class Remote {
 public:
  explicit Remote(std::string repository);

  const std::string& host() const { return host_; }

  std::string commit_of(const std::string& revision, const Patience& patience = {});
  Description describe(const std::string& commit, std::string_view file, const Patience& patience);

  // Nothing unless one try gives it: not every mirror can.
  std::optional<FileNames> list(const std::string& commit);

  // Passes on the bytes from `first_byte`, or from 0 where the server cannot resume.
  void download(const std::string& commit, std::string_view file, int64_t first_byte, const ByteSink& sink);

 private:
  std::string url_of(const std::string& revision, std::string_view file) const;
  HttpReply head(const std::string& url, const Patience& patience, bool (*is_enough)(const HttpReply&));
  HttpReply send(const HttpRequest& request);
  [[noreturn]] void refuse(const HttpReply& reply, const std::string& revision) const;

  std::string repository_;
  std::string endpoint_;
  std::string host_;
  std::string hub_;  // "the hub at HOST", for messages.
  std::optional<HttpClient> http_;
  std::string served_commit_;  // One that the hub has shown it knows.
};

}  // namespace floorline::hub
