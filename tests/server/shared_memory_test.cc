#include "server/transport/shared_memory/shared_memory.h"

#include <gtest/gtest.h>

#include <thread>

#include "server/calls.h"
#include "server/socket_client.h"
#include "server/transport/shared_memory/slots.h"
#include "stream/reader.h"

namespace sparsefeed::server {
namespace {

using test::SocketClient;

class Sockets : public ::testing::Test {
 protected:
  // The method's name is the size of its three batches.
  v1::SharedMemoryOffer make_offer() {
    const auto start = [this](const std::string& method, Wire& wire) {
      return test::make_call(daemon, wire, [=] { return test::numbers(3, std::stoul(method)); });
    };
    v1::Opened opened;
    offers.emplace_back(shared.offer({start, [this] { return is_admitted.load(); }}))
        ->describe(opened);
    return opened.shared_memory();
  }

  SocketClient entered() {
    const v1::SharedMemoryOffer offer = make_offer();
    SocketClient client(offer);
    EXPECT_TRUE(client.enter(offer.ticket()));
    return client;
  }

  static void call(const SocketClient& client, size_t batch_bytes) {
    v1::Note note;
    note.set_method(std::to_string(batch_bytes));
    client.send(note);
  }

  static void note_pieces_read(const SocketClient& client, uint64_t count) {
    v1::Note note;
    note.set_pieces_read(count);
    client.send(note);
  }

  // The data of all batches. None if the server hangs up before the ending.
  static std::optional<std::string> read_call(const SocketClient& client) {
    std::string data;
    uint64_t pieces = 0;
    while (const std::optional<v1::Frame> frame = client.receive()) {
      if (frame->has_ending()) return data;
      data += frame->data();
      if (!frame->has_shared_data() && !frame->batch().has_first_piece()) continue;
      data +=
          client.copy_out(frame->has_batch() ? frame->batch().first_piece() : frame->shared_data());
      note_pieces_read(client, ++pieces);
    }
    return std::nullopt;
  }

  void TearDown() override {
    shared.shut_down({});
    while (test::status_of(daemon.engine()).streams > 0) std::this_thread::yield();
  }

  Daemon daemon{test::open_setup()};
  std::atomic<bool> is_admitted = true;
  SharedMemory shared{
      {.bytes = 2 * Slots::kBytes, .connections = 20, .patience = std::chrono::hours(1)}};
  std::vector<std::unique_ptr<WireOffer>> offers;
};

TEST_F(Sockets, BatchesOfAnySizeArriveWhole) {
  const SocketClient client = entered();
  for (const size_t size : {size_t{16}, size_t{1} << 20, Slots::kBytes + 32}) {
    call(client, size);
    EXPECT_TRUE(read_call(client) ==
                std::string(size, 0) + std::string(size, 1) + std::string(size, 2))
        << size;
  }
}

TEST_F(Sockets, ATicketLetsInOneConnection) {
  const v1::SharedMemoryOffer offer = make_offer();
  EXPECT_FALSE(SocketClient(offer).enter(std::string(16, 'x')));
  EXPECT_TRUE(SocketClient(offer).enter(offer.ticket()));
  EXPECT_FALSE(SocketClient(offer).enter(offer.ticket()));
}

TEST_F(Sockets, NoMoreIsSharedThanTheLimit) {
  const std::array clients = {entered(), entered()};
  const v1::SharedMemoryOffer offer = make_offer();
  EXPECT_FALSE(SocketClient(offer).enter(offer.ticket()));
}

TEST_F(Sockets, AClientCannotShrinkTheMemory) { EXPECT_NE(::ftruncate(entered().memory(), 0), 0); }

TEST_F(Sockets, AClientThatClaimsPiecesThatItNeverGotIsHungUpOn) {
  const SocketClient client = entered();
  call(client, Slots::kBytes);
  note_pieces_read(client, 99);
  EXPECT_FALSE(read_call(client));
}

TEST_F(Sockets, AClientThatIsNoLongerAdmittedIsHungUpOn) {
  const SocketClient client = entered();
  is_admitted = false;
  shared.hang_up_on_refused();
  EXPECT_FALSE(client.receive());
}

}  // namespace
}  // namespace sparsefeed::server
