#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>

#include "call.h"
#include "frame_reader.h"
#include "private_server.h"
#include "sparsefeed/v1/positions.pb.h"
#include "waits.h"

namespace sparsefeed::client::detail {

class Connection {
 public:
  Connection(std::string where, ConnectOptions given, std::function<std::string()> read_token,
             std::unique_ptr<PrivateServer> server = nullptr)
      : private_server(std::move(server)),
        address(std::move(where)),
        options(std::move(given)),
        channel(address, options, std::move(read_token)) {}

  const std::unique_ptr<PrivateServer> private_server;
  const std::string address;
  const ConnectOptions options;
  const Channel channel;

  std::mutex mutex;       // guards the one below
  std::list<Call> joins;  // each keeps a job's seed alive
};

struct RawBatch {
  v1::BatchHeader header;
  std::shared_ptr<const std::vector<uint8_t>> data;
};

// A stream's batches as bytes, carried on through the loss of the server.
class Reader {
 public:
  // Returns once the stream is open.
  Reader(std::shared_ptr<Connection> connection, std::string method,
         v1::PositionStreamRequest request, std::optional<uint64_t> limit = std::nullopt);

  std::optional<RawBatch> next();
  void cancel();

  const v1::Opened& opened() const { return opened_; }
  std::string state() const;
  Waits::Seconds waited() const { return waits_.totals().waited; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Buffers;

  template <class Action>
  void persevere(const Action& action);
  bool open();
  bool read_frame(v1::Frame& frame);
  void warn(const std::string& message) const;
  void note_progress(const v1::Progress& progress);
  void note_wait(Waits::Seconds waited);
  std::shared_ptr<std::vector<uint8_t>> take_buffer();

  std::shared_ptr<Connection> connection_;
  std::string method_;
  std::string name_;
  v1::PositionStreamRequest request_;  // always resumes after the last batch
  std::optional<uint64_t> limit_;      // the whole stream's, of which the request has what is left
  v1::Opened opened_;
  bool call_is_opened_ = false;
  bool was_refused_ = false;  // the last failure was that of a full server
  int reopenings_ = 0;        // since the last batch
  std::optional<Clock::time_point> failing_since_;
  std::optional<Clock::time_point> progress_shown_;
  std::set<std::string> warned_;
  std::shared_ptr<Buffers> buffers_;
  Waits waits_;
  std::optional<Call> wait_report_;  // the last one, which nothing waits for

  std::mutex mutex_;  // guards the two below against `cancel`
  std::unique_ptr<FrameReader> call_;
  bool cancelled_ = false;
  std::condition_variable cancellation_;
};

// Gives the request the state that its weights and rules and today's files come to. Returns
// whether that is a new stage.
bool adopt_changes(const std::shared_ptr<Connection>& connection, const std::string& method,
                   v1::PositionStreamRequest& request);

}  // namespace sparsefeed::client::detail
