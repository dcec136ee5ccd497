#include "remote/connection.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <condition_variable>
#include <mutex>

#include "base/random.h"
#include "remote/variables.h"

namespace sparsefeed::remote {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLargestBody = 32 << 20;  // a page of a listing takes under 2 MiB
constexpr size_t kLargestErrorBody = 64 << 10;
constexpr size_t kLargestHeaders = 256 << 10;
constexpr long kBufferBytes = 256 << 10;
// A server that sends less than this in a whole timeout counts as silent.
constexpr size_t kLeastBytes = 1024;

CURL* new_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = started == CURLE_OK ? curl_easy_init() : nullptr;
  if (handle == nullptr) fail(ErrorKind::kInternal, "libcurl does not start");
  return handle;
}

// A bundled libcurl knows only where the machine that built it kept the certificates.
std::string system_ca_bundle() {
  std::string named = variable({"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"});
  if (!named.empty()) return named;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(path, R_OK) == 0) return path;
  }
  return "";
}

[[noreturn]] void fail_stopped() { fail(ErrorKind::kUnavailable, "the fetch was called off"); }

}  // namespace

const std::string& Response::header(const std::string& name) const {
  static const std::string none;
  const auto found = headers.find(name);
  return found == headers.end() ? none : found->second;
}

// One request and its answer.
class Connection::Exchange {
 public:
  Exchange(CURL* handle, const Options& options, const Request& request, Receiver* receiver)
      : handle_(handle), options_(options), request_(request), receiver_(receiver) {}

  Response run() {
    configure();
    const CURLcode code = curl_easy_perform(handle_);
    if (error_) std::rethrow_exception(error_);
    if (options_.stop.stop_requested()) fail_stopped();
    if (code != CURLE_OK && !has_hung_up_) fail_with(code);
    begin_body();
    const char* redirect = nullptr;
    curl_easy_getinfo(handle_, CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr && response_.status / 100 == 3) response_.redirect = redirect;
    return std::move(response_);
  }

 private:
  void set(CURLoption option, auto value) { curl_easy_setopt(handle_, option, value); }

  void configure() {
    curl_easy_reset(handle_);
    const auto add = [&](const char* line) {
      headers_.reset(curl_slist_append(headers_.release(), line));
    };
    add("Accept-Encoding: identity");
    for (const std::string& line : request_.headers) add(line.c_str());
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, "sparsefeed");
    set(CURLOPT_NOBODY, long{request_.is_head});
    set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_BUFFERSIZE, kBufferBytes);
    set(CURLOPT_ERRORBUFFER, details_.data());
    if (request_.uses_netrc) {
      set(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
      set(CURLOPT_NETRC_FILE, path_in("NETRC", "~/.netrc").c_str());
    }
    const std::string bundle = request_.ca_bundle.empty() ? system_ca_bundle() : request_.ca_bundle;
    if (!bundle.empty()) set(CURLOPT_CAINFO, bundle.c_str());
    set(CURLOPT_HEADERFUNCTION, call<&Exchange::take_header>);
    set(CURLOPT_WRITEFUNCTION, call<&Exchange::take_body>);
    set(CURLOPT_XFERINFOFUNCTION, should_stop);
    set(CURLOPT_NOPROGRESS, 0L);
    for (const CURLoption data : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA})
      set(data, this);
  }

  // No exception may pass through libcurl.
  template <bool (Exchange::*Take)(std::string_view)>
  static size_t call(char* data, size_t /*one*/, size_t size, void* exchange) {
    auto& self = *static_cast<Exchange*>(exchange);
    try {
      self.has_hung_up_ = !(self.*Take)({data, size});
    } catch (...) {
      self.error_ = std::current_exception();
    }
    self.bytes_since_heard_ += size;
    if (self.bytes_since_heard_ >= kLeastBytes) {
      self.heard_ = Clock::now();
      self.bytes_since_heard_ = 0;
    }
    return self.has_hung_up_ || self.error_ ? 0 : size;
  }

  static int should_stop(void* exchange, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    const auto& self = *static_cast<Exchange*>(exchange);
    return int{self.options_.stop.stop_requested() ||
               Clock::now() - self.heard_ > self.options_.timeout};
  }

  bool take_header(std::string_view line) {
    header_bytes_ += line.size();
    if (header_bytes_ > kLargestHeaders)
      fail(ErrorKind::kLimit, "an answer's headers take more than {} bytes", kLargestHeaders);
    const size_t colon = line.find(':');
    if (line.starts_with("HTTP/")) {
      response_.headers.clear();  // they were those of an interim answer
    } else if (colon != line.npos) {
      std::string& value = response_.headers[boost::to_lower_copy(std::string(line, 0, colon))];
      value += (value.empty() ? "" : ", ") + boost::trim_copy(std::string(line.substr(colon + 1)));
    }
    return true;
  }

  bool begin_body() {
    if (response_.status != 0) return true;
    long status = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);
    return receiver_ == nullptr || !response_.is_success() || receiver_->begin(response_);
  }

  bool take_body(std::string_view bytes) {
    if (!begin_body()) return false;
    if (receiver_ != nullptr && response_.is_success())
      return receiver_->take({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
    response_.body += bytes;
    if (response_.body.size() > kLargestBody)
      fail(ErrorKind::kLimit, "an answer takes more than {} bytes", kLargestBody);
    return response_.is_success() || response_.body.size() < kLargestErrorBody;
  }

  // libcurl's own details can quote a URL or a proxy's password, but for those on certificates.
  [[noreturn]] void fail_with(CURLcode code) const {
    const std::string origin = origin_of(request_.url);
    if (code == CURLE_ABORTED_BY_CALLBACK)
      throw Setback(fmt::format("{} was silent for {:g} s", origin, options_.timeout.count()));
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
      fail(ErrorKind::kForbidden,
           "the certificate of {} is not trusted: {}; name its authority's file in SSL_CERT_FILE",
           origin, quote(details_.data()));
    }
    if (code == CURLE_PARTIAL_FILE) throw Setback(origin + " hung up in the middle of its answer");
    throw Setback(fmt::format("{}: {}", origin, curl_easy_strerror(code)));
  }

  CURL* const handle_;
  const Options& options_;
  const Request& request_;
  Receiver* const receiver_;  // may be null
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr,
                                                                       curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> details_{};
  Response response_;
  size_t header_bytes_ = 0;
  Clock::time_point heard_ = Clock::now();
  size_t bytes_since_heard_ = 0;
  bool has_hung_up_ = false;
  std::exception_ptr error_;
};

Connection::Connection(Options options)
    : options_(std::move(options)), handle_(new_handle(), curl_easy_cleanup) {}

// The reset makes libcurl forget the last exchange, to which it could write while it closes.
Connection::~Connection() { curl_easy_reset(handle_.get()); }

Response Connection::send(const Request& request, Receiver* receiver) {
  if (options_.stop.stop_requested()) fail_stopped();
  // Redirects, pages and links come from servers, and must not lead to file:// and its like.
  const std::string origin = origin_of(request.url);
  if (!origin.starts_with("http://") && !origin.starts_with("https://"))
    fail(ErrorKind::kIo, "the service points to something that is no web address");
  return Exchange(handle_.get(), options_, request, receiver).run();
}

// With the default timeout it waits up to 1, 2, 4, 8, 16 and then 20 s. Part of each wait is left
// to chance, so that connections do not all come back at once.
void Connection::back_off(const Setback& setback) {
  if (++failures_ > options_.retries)
    throw Setback(fmt::format("{} (tried {} times)", setback.what(), failures_));
  if (setback.wait > options_.longest_asked_wait)
    throw Setback(
        fmt::format("{}, and asks to wait {:g} s", setback.what(), setback.wait->count()));
  const double share = std::min(std::exp2(failures_ - 1), 20.0) / 30;
  const double chance = 0.5 + static_cast<double>(fresh_seed() % 1000) / 2000;
  const Seconds wait =
      std::max(setback.wait.value_or(Seconds()), options_.timeout * share * chance);
  options_.on_wait(fmt::format("{}; trying again in {:.0f} s", setback.what(), wait.count()));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, options_.stop, wait, [] { return false; });
  options_.on_wait("");
}

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return boost::to_lower_copy(std::string(text != nullptr ? text : ""));
  };
  return fmt::format("{}://{}:{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST),
                     part(CURLUPART_PORT));
}

}  // namespace sparsefeed::remote
