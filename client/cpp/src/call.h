// The only part of the client that knows gRPC.
#pragma once

#include <memory>
#include <string>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {

class Channel {
 public:
  // `read_token` gives the token that its file has now, if it came from one.
  Channel(const std::string& address, const ConnectOptions& options,
          std::function<std::string()> read_token = nullptr);
  ~Channel();

  // Reads the token's file again. Returns whether later calls will show another token.
  bool renew_token(const std::string& refused) const;

 private:
  friend class Call;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// One request, and its responses as bytes. Only `cancel` is thread-safe.
class Call {
 public:
  // Without a timeout, it may last for ever. All calls of a stream give its name.
  Call(const Channel& channel, const std::string& method, const std::string& request,
       std::optional<std::chrono::seconds> timeout = std::nullopt, const std::string& stream = "");
  ~Call();

  // False at the end. Throws if the call has failed.
  bool read(std::string& message);

  // Reads a `data` frame into the front of `out`, and returns its length. For another frame it
  // returns 0 and sets `message`, which at the end becomes empty.
  size_t read_data(std::span<uint8_t> out, std::string& message);

  // Whether `read` would not have to wait. gRPC takes in pings and their answers only while a
  // thread asks it for something, so whoever is not reading should call this often.
  bool is_readable();

  // Throws what `read` would, had the call ended with this status of gRPC's.
  [[noreturn]] void fail(uint32_t code, const std::string& message) const;

  void cancel();

  const std::string& token() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace sparsefeed::client::detail
