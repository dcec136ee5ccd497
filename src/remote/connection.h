// HTTP, on libcurl.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"

namespace sparsefeed::remote {

using Seconds = std::chrono::duration<double>;

struct Request {
  std::string url;
  std::vector<std::string> headers;  // "Name: value"
  bool is_head = false;
  bool uses_netrc = false;
  std::string ca_bundle;  // in place of the system's
};

struct Response {
  // Empty if there is none. The name is in lower case.
  const std::string& header(const std::string& name) const;
  bool is_success() const { return status == 200 || status == 206; }

  int status = 0;
  std::map<std::string, std::string> headers;
  std::string redirect;  // a whole URL, or empty
  std::string body;      // unless a Receiver took it
};

// Takes the body of a success as it comes. Either function may throw, or return false to hang up.
class Receiver {
 public:
  virtual ~Receiver() = default;

  virtual bool begin(const Response& response) = 0;
  virtual bool take(std::span<const uint8_t> bytes) = 0;
};

// A failure that another try may not meet. Its message names no file.
class Setback : public Error {
 public:
  explicit Setback(const std::string& cause, std::optional<Seconds> asked_wait = std::nullopt)
      : Error(ErrorKind::kIo, cause), wait(asked_wait) {}

  std::optional<Seconds> wait;  // that the service asks for
};

// One thread's requests, over a socket that stays open between them. Not thread-safe.
class Connection {
 public:
  struct Options {
    // How long a server may be silent. The waits between tries are fractions of it.
    Seconds timeout{};
    int retries = 0;  // in a row, without progress
    Seconds longest_asked_wait = std::chrono::minutes(10);
    std::stop_token stop;  // calls throw kUnavailable soon after it is set
    // Told why it waits, and an empty text when it no longer does.
    std::function<void(const std::string&)> on_wait = [](const std::string&) {};
  };

  explicit Connection(Options options);
  ~Connection();

  // It follows no redirect. Throws a Setback if the network fails.
  Response send(const Request& request, Receiver* receiver = nullptr);

  // Calls `attempt` until it throws no Setback, or the retries are used up.
  template <class Attempt>
  auto persist(const Attempt& attempt) {
    for (failures_ = 0;;) {
      try {
        return attempt();
      } catch (const Setback& setback) {
        back_off(setback);
      }
    }
  }

  // Gives `persist` all of its retries again.
  void note_progress() { failures_ = 0; }

 private:
  class Exchange;

  void back_off(const Setback& setback);

  const Options options_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  int failures_ = 0;
};

// SCHEME://HOST:PORT, as libcurl reads the URL. Empty if it cannot.
std::string origin_of(const std::string& url);

}  // namespace sparsefeed::remote
