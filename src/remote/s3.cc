// S3, at AWS or at any service that speaks its protocol.

#include <algorithm>
#include <mutex>
#include <pugixml.hpp>

#include "remote/aws_signature.h"
#include "remote/service.h"

namespace sparsefeed::remote {
namespace {

// What the body of a failure says. The answer to a HEAD has none.
struct Complaint {
  explicit Complaint(const Response& response) {
    pugi::xml_document document;
    document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node error = document.child("Error");
    code = error.child_value("Code");
    message = error.child_value("Message");
    region = response.header("x-amz-bucket-region");
    if (region.empty()) region = error.child_value("Region");
    // The region goes into a host's name.
    if (region.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != region.npos)
      region.clear();
  }

  std::string code;
  std::string message;
  std::string region;
};

[[noreturn]] void refuse(const Response& response) {
  const AwsSettings settings = AwsSettings::read();
  const Complaint complaint(response);
  if (complaint.code == "RequestTimeout") throw Setback("the service answers RequestTimeout");
  // Whatever renews the file of credentials may be about to.
  if (complaint.code == "ExpiredToken") throw Setback("the keys have expired; renew them");
  fail_for(response, complaint.code + (complaint.message.empty() ? "" : ": ") + complaint.message,
           settings.advice, {settings.key_id, settings.secret_key, settings.session_token});
}

struct Page {
  Page(const Response& response, const Url& folder) {
    if (!response.is_success()) refuse(response);
    pugi::xml_document document;
    const bool is_whole = document.load_buffer(response.body.data(), response.body.size());
    const pugi::xml_node result = document.child("ListBucketResult");
    const bool is_truncated = result.child("IsTruncated").text().as_bool();
    if (is_truncated) next = result.child_value("NextContinuationToken");
    if (!is_whole || !result || (is_truncated && next.empty())) fail_broken();
    const bool is_encoded = std::string_view(result.child_value("EncodingType")) == "url";
    for (const pugi::xml_node entry : result.children("Contents")) {
      std::string key = entry.child_value("Key");
      if (is_encoded) {
        std::ranges::replace(key, '+', ' ');
        key = percent_decode(key);
      }
      const std::optional<uint64_t> size = to_number(entry.child_value("Size"));
      if (!size) fail_broken();
      if (key.ends_with('/')) continue;  // consoles mark folders so
      files.push_back({folder.at(split_path(key)), *size, bare_etag(entry.child_value("ETag"))});
    }
  }

  [[noreturn]] static void fail_broken() {
    throw Setback("the listing is broken (or the endpoint is not S3's)");
  }

  std::vector<RemoteFile> files;
  std::string next;
};

class S3 final : public Service {
 public:
  std::string endpoint() const override { return AwsSettings::read().endpoint; }

  void list(const Url& folder, const std::string& prefix, bool is_deep, Connection& connection,
            const Visitor& visit) override {
    S3Request request{
        .bucket = folder.host,
        .query = {{"encoding-type", "url"},
                  {"list-type", "2"},
                  {"prefix", folder.path() + (folder.parts.empty() ? "" : "/") + prefix}}};
    if (!is_deep) request.query["delimiter"] = "/";
    for (int pages = 0; pages < kMostPages; ++pages) {
      Page page = connection.persist([&] { return Page(send(request, connection), folder); });
      for (RemoteFile& file : page.files) visit(std::move(file));
      if (page.next.empty()) return;
      request.query["continuation-token"] = page.next;
    }
    fail_too_many_pages();
  }

  // It reads a byte, since a HEAD would not say why it is refused.
  std::optional<RemoteFile> look_up(const Url& url, Connection& connection) override {
    BodyStart start(1);
    const Response response =
        send({url.host, url.path(), {}, {{"range", start.range()}}}, connection, &start);
    if (response.status == 416) return RemoteFile{url};  // it is empty
    if (response.status == 404 && Complaint(response).code != "NoSuchBucket") return std::nullopt;
    if (!response.is_success()) refuse(response);
    const std::optional<uint64_t> size = Extent::of(response).file_size;
    if (!size) throw Setback("the service does not say how large it is");
    return RemoteFile{url, *size, bare_etag(response.header("etag"))};
  }

  // S3 gives a checksum only for a whole object.
  Link locate(const RemoteFile& file, Connection& connection) override {
    S3Request request = request_for(file);
    request.is_head = true;
    request.headers["x-amz-checksum-mode"] = "ENABLED";
    Response response = send(request, connection);
    if (!response.is_success()) {
      look_up(file.url, connection);  // throws with the cause, if reading is refused too
      response = send(request, connection);
    }
    // A service may have no checksums, or keep them from those who cannot decrypt.
    if (is_passing(response)) refuse(response);
    return {.checksum = response.is_success() ? Checksum::in(response) : std::nullopt};
  }

  void read(const RemoteFile& file, const Link& /*link*/, const std::string& range,
            Connection& connection, Receiver& receiver) override {
    S3Request request = request_for(file);
    request.headers["range"] = range;
    const Response response = send(request, connection, &receiver);
    if (!response.is_success()) refuse(response);
  }

 private:
  static S3Request request_for(const RemoteFile& file) {
    S3Request request{file.url.host, file.url.path()};
    if (!file.version.empty()) request.headers["if-match"] = '"' + file.version + '"';
    return request;
  }

  // A signature holds for one region, so a redirect is never followed: the request is signed anew.
  Response send(const S3Request& request, Connection& connection, Receiver* receiver = nullptr) {
    AwsSettings settings = AwsSettings::read();
    settings.region = region_of(request.bucket, settings.region);
    Response response = connection.send(request.to_http(settings, std::time(nullptr)), receiver);
    if (response.status / 100 != 3 && response.status != 400) return response;
    const std::string region = Complaint(response).region;
    if (region.empty() || region == settings.region) return response;
    settings.region = region;
    {
      const std::lock_guard lock(mutex_);
      regions_[request.bucket] = region;
    }
    return connection.send(request.to_http(settings, std::time(nullptr)), receiver);
  }

  std::string region_of(const std::string& bucket, const std::string& otherwise) {
    const std::lock_guard lock(mutex_);
    const auto found = regions_.find(bucket);
    return found == regions_.end() ? otherwise : found->second;
  }

  std::mutex mutex_;  // guards the one below
  std::map<std::string, std::string> regions_;
};

}  // namespace

std::unique_ptr<Service> make_s3() { return std::make_unique<S3>(); }

}  // namespace sparsefeed::remote
