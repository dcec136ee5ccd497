// The Hugging Face Hub.

#include <nlohmann/json.hpp>

#include "remote/service.h"
#include "remote/variables.h"

namespace sparsefeed::remote {
namespace {

using Json = nlohmann::json;

std::string read_token() {
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  if (!token.empty()) return token;
  const auto home = path_in("HF_HOME", path_in("XDG_CACHE_HOME", "~/.cache") / "huggingface");
  const auto path = path_in("HF_TOKEN_PATH", home / "token");
  return header_value(read_settings_file(path), path.string());
}

// From `Link: <URL>; rel="next"`. Empty on the last page.
std::string next_page(const Response& response) {
  const std::string& links = response.header("link");
  const size_t label = links.find("rel=\"next\"");
  if (label == links.npos) return "";
  const size_t start = links.rfind('<', label) + 1;
  return links.substr(start, links.rfind('>', label) - start);
}

std::string encoded_revision(const Url& url) {
  return url.revision.empty() ? "main" : percent_encode(url.revision);
}

class Hub final : public Service {
 public:
  std::string endpoint() const override {
    const std::string given = variable({"HF_ENDPOINT"});
    return given.empty() ? "https://huggingface.co" : endpoint_in(given);
  }

  // The revision is turned into a commit first, so that nothing changes between the pages.
  void list(const Url& folder, const std::string& /*prefix*/, bool is_deep, Connection& connection,
            const Visitor& visit) override {
    const std::string repository = fmt::format("{}/api/{}", endpoint(), folder.host);
    const std::string commit = connection.persist([&] {
      const Response response =
          ask(repository + "/revision/" + encoded_revision(folder) + "?expand=sha", connection);
      return read_json(response,
                       [](const Json& json) { return json.at("sha").get<std::string>(); });
    });
    std::string next =
        fmt::format("{}/tree/{}{}{}?recursive={}", repository, percent_encode(commit),
                    folder.parts.empty() ? "" : "/", percent_encode(folder.path()), is_deep);
    for (int pages = 0; !next.empty(); ++pages) {
      if (pages == kMostPages) fail_too_many_pages();
      std::vector<RemoteFile> files;
      next = connection.persist([&] {
        const Response response = ask(next, connection);
        if (pages == 0 && is_missing_entry(response)) return std::string();
        files =
            read_json(response, [&](const Json& json) { return files_in(json, folder, commit); });
        return next_page(response);
      });
      for (RemoteFile& file : files) visit(std::move(file));
    }
  }

  std::optional<RemoteFile> look_up(const Url& url, Connection& connection) override {
    std::string address = address_of(url, encoded_revision(url));
    Response response = resolve(address, connection);
    if (is_missing_entry(response)) return std::nullopt;
    // A small file's redirect has its id, but may leave the size to the next answer.
    if (!response.redirect.empty() && response.header("x-linked-size").empty()) {
      address = response.redirect;
      const Response last = follow(connection, address, std::bind_front(&Hub::head, this));
      if (!last.is_success()) refuse(last);
      response.headers["x-linked-size"] = last.header("content-length");
    }
    const std::string version = version_in(response);
    const std::optional<uint64_t> size = to_number(linked(response, "size", "content-length"));
    const std::string& commit = response.header("x-repo-commit");
    if (!size || commit.empty()) fail_not_the_hub();
    return RemoteFile{url, *size, version, commit};
  }

  Link locate(const RemoteFile& file, Connection& connection) override {
    std::string address = address_of(file.url, percent_encode(file.commit));
    const Response response = resolve(address, connection);
    if (version_in(response) != file.version) fail_replaced();
    return {response.redirect.empty() ? address : response.redirect,
            Checksum::of_hub_id(file.version)};
  }

  void read(const RemoteFile& /*file*/, const Link& link, const std::string& range,
            Connection& connection, Receiver& receiver) override {
    std::string address = link.address;
    const auto request_for = [&](const std::string& next) {
      Request request = request_to(next);
      request.headers.push_back("Range: " + range);
      return request;
    };
    const Response response = follow(connection, address, request_for, &receiver);
    if (response.is_success()) return;
    if (!is_passing(response) && response.header("x-error-code").empty())
      throw StaleLink(fmt::format("its link has expired ({})", response.status));
    refuse(response);
  }

 private:
  bool is_on_hub(const std::string& address) const {
    return origin_of(address) == origin_of(endpoint());
  }

  Request request_to(const std::string& address) const {
    Request request{.url = address};
    const std::string token = is_on_hub(address) ? read_token() : "";
    if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
    return request;
  }

  Response ask(std::string address, Connection& connection) const {
    return follow(connection, address, [&](const std::string& next) { return request_to(next); });
  }

  std::string address_of(const Url& url, const std::string& revision) const {
    constexpr std::string_view kModels = "models/";
    return fmt::format("{}/{}/resolve/{}/{}", endpoint(),
                       url.host.substr(url.host.starts_with(kModels) ? kModels.size() : 0),
                       revision, percent_encode(url.path(), "/"));
  }

  Request head(const std::string& address) const {
    Request request = request_to(address);
    request.is_head = true;
    return request;
  }

  // The last answer from the Hub itself, which has the file's identity.
  Response resolve(std::string& address, Connection& connection) const {
    const auto is_last = [&](const Response& response) {
      return !response.header("x-linked-etag").empty() || !is_on_hub(response.redirect);
    };
    return follow(connection, address, std::bind_front(&Hub::head, this), nullptr, is_last);
  }

  // What a redirect says of its target, or else what the answer says of itself.
  static const std::string& linked(const Response& response, const std::string& name,
                                   const std::string& own) {
    const std::string& value = response.header("x-linked-" + name);
    return value.empty() ? response.header(own) : value;
  }

  static std::string version_in(const Response& response) {
    if (response.redirect.empty() && !response.is_success()) refuse(response);
    std::string version = bare_etag(linked(response, "etag", "etag"));
    if (version.empty()) fail_not_the_hub();
    return version;
  }

  static std::vector<RemoteFile> files_in(const Json& page, const Url& folder,
                                          const std::string& commit) {
    std::vector<RemoteFile> files;
    for (const Json& entry : page.get_ref<const Json::array_t&>()) {
      if (entry.at("type") != "file") continue;
      const bool is_large = entry.contains("lfs") && !entry["lfs"].is_null();
      files.push_back({folder.at(split_path(entry.at("path").get<std::string>())),
                       entry.at("size").get<uint64_t>(),
                       (is_large ? entry["lfs"] : entry).at("oid").get<std::string>(), commit});
    }
    return files;
  }

  template <class Read>
  static std::invoke_result_t<Read, const Json&> read_json(const Response& response,
                                                           const Read& read) {
    if (!response.is_success()) refuse(response);
    try {
      return read(Json::parse(response.body));
    } catch (const Json::exception&) {
      fail_not_the_hub();
    }
  }

  static bool is_missing_entry(const Response& response) {
    return response.status == 404 && response.header("x-error-code") == "EntryNotFound";
  }

  [[noreturn]] static void fail_not_the_hub() {
    throw Setback("the answer is not in the Hub's form (a proxy's page, or a wrong HF_ENDPOINT?)");
  }

  [[noreturn]] static void refuse(const Response& response) {
    const std::string token = read_token();
    const std::string& code = response.header("x-error-code");
    const std::string& message = response.header("x-error-message");
    const char* advice =
        code == "EgressLimitReached" ? "the account has used up its downloads"
        : token.empty()              ? "check the name, and for a private or gated repository set "
                                       "HF_TOKEN where the server runs"
        : code == "GatedRepo"        ? "accept the repository's terms with the token's account"
                                     : "check the name, and the token in HF_TOKEN or its file";
    fail_for(response, code + (code.empty() || message.empty() ? "" : ": ") + message, advice,
             {token});
  }
};

}  // namespace

std::unique_ptr<Service> make_hub() { return std::make_unique<Hub>(); }

}  // namespace sparsefeed::remote
