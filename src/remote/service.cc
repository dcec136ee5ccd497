#include "remote/service.h"

#include <curl/curl.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <ctime>

#include "base/url_text.h"

namespace sparsefeed::remote {
namespace {

// The Hub says when its limit ends, as in `RateLimit: "resolvers";r=0;t=17`. Others give
// Retry-After, as seconds or a date.
std::optional<Seconds> asked_wait(const Response& response) {
  const std::string_view limit = response.header("ratelimit");
  if (const size_t at = limit.find("t=", limit.find("r=0"));
      response.status == 429 && at != limit.npos) {
    const std::string_view rest = limit.substr(at + 2);
    if (const auto seconds = to_number(rest.substr(0, rest.find_first_of(";,"))))
      return Seconds(*seconds) + Seconds(1);
  }
  const std::string& after = response.header("retry-after");
  if (const auto seconds = to_number(after)) return Seconds(*seconds);
  const time_t date = curl_getdate(after.c_str(), nullptr);
  if (date < 0) return std::nullopt;
  return Seconds(date - std::time(nullptr));
}

}  // namespace

// Cloudflare has statuses of its own, from 520 on, for a site that is down.
bool is_passing(const Response& response) {
  const int status = response.status;
  return status == 408 || status == 429 || (status / 100 == 5 && status != 501 && status != 505);
}

Response follow(Connection& connection, std::string& address,
                const std::function<Request(const std::string&)>& request_for, Receiver* receiver,
                const std::function<bool(const Response&)>& is_last) {
  constexpr int kMostRedirects = 10;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    Response response = connection.send(request_for(address), receiver);
    if (response.redirect.empty()) return response;
    if (origin_of(address).starts_with("https:") &&
        !origin_of(response.redirect).starts_with("https:")) {
      fail(ErrorKind::kForbidden, "the service redirects from https to {}, which is not encrypted",
           origin_of(response.redirect));
    }
    if (is_last && is_last(response)) return response;
    address = response.redirect;
  }
  fail(ErrorKind::kIo, "the service redirects more than {} times", kMostRedirects);
}

void fail_for(const Response& response, std::string words, const std::string& advice,
              std::initializer_list<std::string_view> secrets) {
  for (const std::string_view secret : secrets) {
    if (!secret.empty()) boost::replace_all(words, secret, "...");
  }
  const std::string cause = fmt::format("the service answers {}{}", response.status,
                                        words.empty() ? "" : ", " + quote(words));
  if (is_passing(response)) throw Setback(cause, asked_wait(response));
  switch (response.status) {
    case 401:
    case 403:
      fail(ErrorKind::kForbidden, "{}; {}", cause, advice);
    case 404:
    case 410:
      throw Error(ErrorKind::kNotFound, cause);
    case 412:
    case 416:
      fail_replaced();
    default:
      throw Error(ErrorKind::kIo, cause);
  }
}

void fail_replaced() {
  fail(ErrorKind::kMismatch, "the file was replaced while it was being fetched; start again");
}

void fail_too_many_pages() {
  fail(ErrorKind::kLimit, "the listing has more than {} pages; narrow the pattern's start",
       kMostPages);
}

Extent Extent::of(const Response& response) {
  if (response.status != 206) return {0, to_number(response.header("content-length"))};
  constexpr std::string_view kUnit = "bytes ";
  std::string_view range = response.header("content-range");
  if (range.starts_with(kUnit)) range.remove_prefix(kUnit.size());
  const std::optional<uint64_t> start = to_number(range.substr(0, range.find('-')));
  if (!start) throw Setback("the service sends a range without saying which");
  return {*start, to_number(range.substr(range.find('/') + 1))};
}

bool BodyStart::begin(const Response& /*response*/) { return true; }

bool BodyStart::take(std::span<const uint8_t> bytes) {
  const size_t count = std::min(bytes.size(), size_ - bytes_.size());
  bytes_.append(reinterpret_cast<const char*>(bytes.data()), count);
  return count == bytes.size();
}

std::string endpoint_in(const std::string& text) {
  if (!is_url(text) || !Url::parse_root(text).is_web()) {
    fail(ErrorKind::kInvalidArgument, "the endpoint {} must start with https:// or http://",
         quote(text.substr(text.rfind('@') + 1)));
  }
  return boost::trim_right_copy_if(Url::parse_root(text).text(), boost::is_any_of("/"));
}

std::string bare_etag(std::string etag) {
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  return etag;
}

std::optional<uint64_t> to_number(std::string_view text) {
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace sparsefeed::remote
