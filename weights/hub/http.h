#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"

namespace floorline::hub {

// The server could not be reached, or the transfer broke off. The message is only the reason.
class NetworkError : public Error {
 public:
  NetworkError(const std::string& reason, bool is_transient) : Error(reason), is_transient_(is_transient) {}

  // Whether another try may help: not where the server was never reached, or its certificate is wrong.
  bool is_transient() const { return is_transient_; }

 private:
  bool is_transient_;
};

struct HttpReply {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names are in lower case.

  std::string header(const std::string& name) const;  // Empty if absent.
};

struct HttpRequest {
  std::string url;
  int64_t first_byte = 0;  // A server may ignore it, and answer 200 instead of 206.
  std::optional<std::chrono::milliseconds> time_limit;

  // Sees each reply before its body, redirects included, and ends the request by returning false.
  std::function<bool(const HttpReply&)> on_reply;

  // Takes the last reply's body, piece by piece. Without it the request is a HEAD.
  std::function<void(std::string_view)> on_body;
};

// Follows redirects, and keeps connections open between requests.
class HttpClient {
 public:
  struct Options {
    std::string bearer_token;  // Goes only to the scheme, host and port that a request names.
    std::string certificate_bundle;
    std::chrono::seconds stall_timeout;
  };

  explicit HttpClient(const Options& options);

  // Returns the last reply that on_reply saw.
  HttpReply send(const HttpRequest& request);

 private:
  std::unique_ptr<void, void (*)(void*)> curl_;
  bool has_connected_ = false;
};

// Percent-encodes all but letters, digits and -._~
std::string url_escaped(std::string_view text);

}  // namespace floorline::hub
