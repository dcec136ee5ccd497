// A plain web server, which lists nothing.

#include "remote/service.h"

namespace sparsefeed::remote {
namespace {

constexpr const char* kAdvice = "a password for it goes into ~/.netrc, or the file in NETRC";
constexpr std::string_view kByStart = "start ";

// Empty if the server tells no version from another.
std::string version_in(const Response& response) {
  const std::string etag = bare_etag(response.header("etag"));
  return etag.empty() ? response.header("last-modified") : etag;
}

bool is_version_of(const RemoteFile& file, const Response& response) {
  return file.version.starts_with(kByStart) || version_in(response) == file.version;
}

// Refuses the bytes of another version. Not every server would heed If-Match.
class SameVersion final : public Receiver {
 public:
  SameVersion(const RemoteFile& file, Receiver& next) : file_(file), next_(next) {}

  bool begin(const Response& response) override {
    if (!is_version_of(file_, response)) throw StaleLink("the service sends another version");
    return next_.begin(response);
  }
  bool take(std::span<const uint8_t> bytes) override { return next_.take(bytes); }

 private:
  const RemoteFile& file_;
  Receiver& next_;
};

class Web final : public Service {
 public:
  std::string endpoint() const override { return ""; }

  void list(const Url& /*folder*/, const std::string& /*prefix*/, bool /*is_deep*/,
            Connection& /*connection*/, const Visitor& /*visit*/) override {
    fail(ErrorKind::kInvalidArgument, "a web server has no listing; name its files one by one");
  }

  // These two ask for a range, since a signed address may allow no HEAD.
  std::optional<RemoteFile> look_up(const Url& url, Connection& connection) override {
    BodyStart start(64 << 10);
    std::string address = address_of(url);
    const Response response = get(url, address, start.range(), connection, start);
    if (response.status == 404) return std::nullopt;
    if (response.status == 416) return RemoteFile{url, 0, std::string(kByStart)};
    if (!response.is_success()) fail_for(response, "", kAdvice);
    if (is_page(response, start.bytes())) {
      fail(ErrorKind::kInvalidArgument,
           "it is a web page, such as a folder's index or a login; name a file's own address");
    }
    const std::optional<uint64_t> size = Extent::of(response).file_size;
    if (!size) fail(ErrorKind::kIo, "the server does not say how large it is; download it first");
    const std::string version = version_in(response);
    return RemoteFile{
        url, *size, version.empty() ? std::string(kByStart) + sha256_hex(start.bytes()) : version};
  }

  Link locate(const RemoteFile& file, Connection& connection) override {
    BodyStart start(1);
    std::string address = address_of(file.url);
    const Response response = get(file.url, address, start.range(), connection, start);
    if (!response.is_success()) fail_for(response, "", kAdvice);
    if (is_page(response, start.bytes())) throw Setback("the service sends a web page");
    if (!is_version_of(file, response) || Extent::of(response).file_size != file.size)
      fail_replaced();
    return {address, Checksum::in(response)};
  }

  void read(const RemoteFile& file, const Link& link, const std::string& range,
            Connection& connection, Receiver& receiver) override {
    SameVersion checked(file, receiver);
    std::string address = link.address;
    const Response response = get(file.url, address, range, connection, checked);
    if (response.is_success()) return;
    if (link.address != address_of(file.url) && !is_passing(response))
      throw StaleLink(fmt::format("its link has expired ({})", response.status));
    fail_for(response, "", kAdvice);
  }

  void confirm(const RemoteFile& file, Connection& connection) override {
    if (!file.version.starts_with(kByStart)) return;
    const std::optional<RemoteFile> now = look_up(file.url, connection);
    if (!now || now->version != file.version) fail_replaced();
  }

 private:
  static std::string address_of(const Url& url) { return url.text() + url.query; }

  static bool is_page(const Response& response, const std::string& start) {
    const size_t first = start.find_first_not_of(" \t\r\n");
    return response.header("content-type").starts_with("text/html") && first != start.npos &&
           start[first] == '<';
  }

  static Response get(const Url& url, std::string& address, const std::string& range,
                      Connection& connection, Receiver& receiver) {
    const std::string home = origin_of(url.text());
    const auto request_for = [&](const std::string& next) {
      return Request{
          .url = next, .headers = {"Range: " + range}, .uses_netrc = origin_of(next) == home};
    };
    return follow(connection, address, request_for, &receiver);
  }
};

}  // namespace

std::unique_ptr<Service> make_web() { return std::make_unique<Web>(); }

}  // namespace sparsefeed::remote
