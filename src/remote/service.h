// What S3, the Hub and web servers have in common.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>

#include "remote/checksum.h"
#include "remote/connection.h"
#include "remote/url.h"

namespace sparsefeed::remote {

// One version of a file.
struct RemoteFile {
  Url url;
  uint64_t size = 0;
  std::string version;  // the service's name for these bytes, such as an ETag
  std::string commit;   // on the Hub
};

// Where a file's bytes can be had for the time being.
struct Link {
  std::string address;  // it may hold a signature, so it is never shown
  std::optional<Checksum> checksum;
};

// A Setback after which the file needs a new link.
class StaleLink : public Setback {
 public:
  using Setback::Setback;
};

// Thread-safe. Its errors leave it to the caller to name the file. Credentials are read anew for
// each request, so that renewed ones are used.
class Service {
 public:
  using Visitor = std::function<void(RemoteFile)>;

  virtual ~Service() = default;

  // Where its requests go, if the URL does not say. Two buckets of one name may be two things.
  virtual std::string endpoint() const = 0;

  // Visits at least the files in `folder` whose names start with `prefix`, and if `is_deep` all in
  // the folders that do. It repeats requests that meet a Setback; the others below make one try.
  virtual void list(const Url& folder, const std::string& prefix, bool is_deep,
                    Connection& connection, const Visitor& visit) = 0;

  // None if there is no such file.
  virtual std::optional<RemoteFile> look_up(const Url& url, Connection& connection) = 0;

  // These two throw kMismatch if the file has changed. A range is as in "bytes=0-99".
  virtual Link locate(const RemoteFile& file, Connection& connection) = 0;
  virtual void read(const RemoteFile& file, const Link& link, const std::string& range,
                    Connection& connection, Receiver& receiver) = 0;
  // Likewise, once all is read, where reading could not tell.
  virtual void confirm(const RemoteFile& /*file*/, Connection& /*connection*/) {}
};

std::unique_ptr<Service> make_s3();
std::unique_ptr<Service> make_hub();
std::unique_ptr<Service> make_web();

// The rest is for the three services.

// Ten million files, of which a pattern may match a hundred thousand.
inline constexpr int kMostPages = 10'000;

// Sends `request_for(address)`, and again for each redirect until an answer `is_last`. It leaves
// the last address in `address`, and never goes from https to http.
Response follow(Connection& connection, std::string& address,
                const std::function<Request(const std::string&)>& request_for,
                Receiver* receiver = nullptr,
                const std::function<bool(const Response&)>& is_last = nullptr);

// Throws for an answer that is no success: a Setback, or else an Error that ends with `advice` if
// access was refused. `words` are the service's own, from which `secrets` are removed.
[[noreturn]] void fail_for(const Response& response, std::string words, const std::string& advice,
                           std::initializer_list<std::string_view> secrets = {});

// Whether it is a failure that is worth another try. Any other may mean that a link has expired:
// S3 then says 400 or 403, and GitHub 618.
bool is_passing(const Response& response);

[[noreturn]] void fail_replaced();
[[noreturn]] void fail_too_many_pages();

// Which part of a file a success holds.
struct Extent {
  static Extent of(const Response& response);

  uint64_t start = 0;
  std::optional<uint64_t> file_size;
};

// Takes the start of a body, and hangs up if more than that comes.
class BodyStart final : public Receiver {
 public:
  explicit BodyStart(size_t size) : size_(size) {}

  std::string range() const { return fmt::format("bytes=0-{}", size_ - 1); }
  const std::string& bytes() const { return bytes_; }

  bool begin(const Response& response) override;
  bool take(std::span<const uint8_t> bytes) override;

 private:
  const size_t size_;
  std::string bytes_;
};

// A web address from the settings, checked, and with no slash at its end.
std::string endpoint_in(const std::string& text);

// Without its quotes and "W/".
std::string bare_etag(std::string etag);

std::optional<uint64_t> to_number(std::string_view text);

}  // namespace sparsefeed::remote
