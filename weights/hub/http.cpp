#include "weights/hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <exception>
#include <new>

#include "base/names.h"

namespace floorline::hub {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kMostRedirects = 10;
constexpr long kLeastBytesPerSecond = 64;
constexpr long kBufferBytes = 512 << 10;

template <typename Value>
void set(CURL* curl, CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(curl, option, value); code != CURLE_OK)
    fail("libcurl refused option {}: {}.", static_cast<int>(option), curl_easy_strerror(code));
}

struct Transfer {
  CURL* curl;
  const HttpRequest& request;
  HttpReply reply;
  bool ended_early = false;
  std::exception_ptr thrown;

  bool take_header_line(std::string_view line) {
    if (line.starts_with("HTTP/")) reply = {};
    if (line.find_first_not_of("\r\n") != line.npos) return true;
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    reply.status = status;
    for (curl_header* header = nullptr; (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header));)
      reply.headers[lower_case(header->name)] = header->value;
    ended_early = !request.on_reply(reply);
    return !ended_early;
  }

  bool take_body(std::string_view piece) {
    request.on_body(piece);
    return true;
  }
};

// An exception must not unwind through libcurl, which stops when a callback takes fewer bytes than it offered.
template <bool (Transfer::*kTake)(std::string_view)>
size_t callback(const char* bytes, size_t, size_t count, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  try {
    return (transfer.*kTake)({bytes, count}) ? count : 0;
  } catch (...) {
    transfer.thrown = std::current_exception();
    return 0;
  }
}

bool may_pass(CURLcode code, bool has_connected) {
  switch (code) {
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_SSL_CONNECT_ERROR: return true;
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT: return has_connected;
    default: return false;
  }
}

}  // namespace

std::string HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

HttpClient::HttpClient(const Options& options) : curl_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  if (!curl) fail("libcurl could not start.");
  set(curl, CURLOPT_USERAGENT, "floorline");
  set(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  set(curl, CURLOPT_FOLLOWLOCATION, 1L);
  set(curl, CURLOPT_MAXREDIRS, kMostRedirects);
  set(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  set(curl, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  set(curl, CURLOPT_QUICK_EXIT, 1L);  // Or a time limit would wait for a name lookup that hangs.
#endif
  set(curl, CURLOPT_LOW_SPEED_LIMIT, kLeastBytesPerSecond);
  set(curl, CURLOPT_LOW_SPEED_TIME, static_cast<long>(options.stall_timeout.count()));
  set(curl, CURLOPT_BUFFERSIZE, kBufferBytes);
  set(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(curl, CURLOPT_HEADERFUNCTION, callback<&Transfer::take_header_line>);
  set(curl, CURLOPT_WRITEFUNCTION, callback<&Transfer::take_body>);
  if (!options.certificate_bundle.empty()) set(curl, CURLOPT_CAINFO, options.certificate_bundle.c_str());
  if (!options.bearer_token.empty()) {
    set(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(curl, CURLOPT_XOAUTH2_BEARER, options.bearer_token.c_str());
  }
}

HttpReply HttpClient::send(const HttpRequest& request) {
  CURL* curl = curl_.get();
  Transfer transfer{curl, request};
  const std::string range = fmt::format("{}-", request.first_byte);
  set(curl, CURLOPT_URL, request.url.c_str());
  set(curl, request.on_body ? CURLOPT_HTTPGET : CURLOPT_NOBODY, 1L);
  set(curl, CURLOPT_RANGE, request.first_byte > 0 ? range.c_str() : nullptr);
  set(curl, CURLOPT_TIMEOUT_MS, request.time_limit ? std::max<long>(request.time_limit->count(), 1) : 0L);
  set(curl, CURLOPT_HEADERDATA, &transfer);
  set(curl, CURLOPT_WRITEDATA, &transfer);
  const CURLcode code = curl_easy_perform(curl);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  long sent_bytes = 0;
  has_connected_ |= curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent_bytes) == CURLE_OK && sent_bytes > 0;
  if (code != CURLE_OK && !transfer.ended_early)
    throw NetworkError(curl_easy_strerror(code), may_pass(code, has_connected_));
  return transfer.reply;
}

std::string url_escaped(std::string_view text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(curl_easy_escape(nullptr, text.data(), text.size()), curl_free);
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace floorline::hub
