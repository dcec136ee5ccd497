#include "server/admin/routes.h"

#include <arpa/inet.h>

#include <future>
#include <map>

#include "server/admin/page_files.h"
#include "server/base/log.h"
#include "server/settings/address.h"

namespace sparsefeed::server {
namespace {

Report report_of(Daemon& daemon, Monitor::Detail detail) {
  const auto promise = std::make_shared<std::promise<Report>>();
  std::future<Report> future = promise->get_future();
  daemon.monitor().report(detail,
                          [promise](Report report) { promise->set_value(std::move(report)); });
  return future.get();
}

// A web page can point a name of its own at 127.0.0.1, and then read what is there.
bool is_own_name(const std::string& header, const Settings& settings) {
  const std::string host = header.substr(0, header.find(':'));
  in_addr ignored{};
  return host.empty() || host.starts_with('[') || host == "localhost" ||
         ::inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         host == Address(settings.http_listen.value()).host();
}

std::optional<HttpResponse> refusal_of(const HttpRequest& request, Daemon& daemon, Role role) {
  if (daemon.tls() && !request.encrypted)
    return HttpResponse{400, "this server uses TLS; ask with https://\n"};
  const auto current = daemon.current();
  const Access& access = current->access;
  if (access.goes_by_user() && !is_own_name(request.host, daemon.settings()))
    return HttpResponse{403, "this server is for its own machine; ask for it as localhost\n"};
  const std::optional<Refusal> refusal = access.check(request.credentials, role);
  if (!refusal) return std::nullopt;
  log::warn("refused {} over HTTP: {}", request.peer, refusal->reason);
  HttpResponse response{403, refusal->reason + "\n"};
  if (access.needs_token() && !refusal->forbidden) {
    // A browser knows how to ask its user for Basic.
    response.status = 401;
    response.headers = {
        {"WWW-Authenticate", R"(Basic realm="sparsefeed: give a token as the password")"},
        {"WWW-Authenticate", "Bearer"}};
  }
  return response;
}

HttpResponse route(const HttpRequest& request, Daemon& daemon) {
  if (request.method != "GET" && request.method != "HEAD")
    return {.status = 405, .body = "only GET and HEAD\n", .headers = {{"Allow", "GET, HEAD"}}};
  const std::string path = request.target.substr(0, request.target.find('?'));
  // Probes have no credentials, and learn no more than that the server is there.
  if (path == "/healthz") {
    report_of(daemon, Monitor::Detail::kTotals);  // so that a stuck engine fails the probe
    return {200, "ok\n"};
  }
  if (path == "/readyz") {
    if (daemon.is_ready()) return {200, "ok\n"};
    return {503, daemon.is_stopping() ? "stopping\n" : "every root is empty\n"};
  }
  if (auto refusal =
          refusal_of(request, daemon, path == "/metrics" ? Role::kMetrics : Role::kClient))
    return *refusal;

  if (path == "/") return {200, std::string(kPageHtml), "text/html; charset=utf-8"};
  if (path == "/page.css") return {200, std::string(kPageCss), "text/css; charset=utf-8"};
  if (path == "/page.js") return {200, std::string(kPageJs), "text/javascript; charset=utf-8"};
  if (path == "/page.json")
    return {200, page_data(report_of(daemon, Monitor::Detail::kPage), daemon), "application/json"};
  if (path == "/metrics") {
    return {200, metrics_text(report_of(daemon, Monitor::Detail::kStreams), daemon),
            "text/plain; version=0.0.4; charset=utf-8"};
  }
  return {404, "there are /, /metrics, /healthz and /readyz\n"};
}

}  // namespace

HttpResponse respond(const HttpRequest& request, Daemon& daemon) {
  HttpResponse response = route(request, daemon);
  response.headers.insert(
      response.headers.end(),
      {{"Cache-Control", "no-store"},
       {"X-Content-Type-Options", "nosniff"},
       // Should a name ever be taken for markup, it still could not run or load anything.
       {"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src "
        "data:; base-uri 'none'; frame-ancestors 'none'"}});
  return response;
}

}  // namespace sparsefeed::server
