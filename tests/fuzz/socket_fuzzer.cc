// A libFuzzer target for the shared memory's socket. The input is what one client does: notes that
// are well formed or not, in any order, against real calls. Whatever it does, the server must hang
// up once the client has, and close the call's stream.
//
//   socket_fuzzer CORPUS_FOLDER [libFuzzer's flags]

#include <thread>

#include "server/calls.h"
#include "server/socket_client.h"
#include "server/transport/shared_memory/shared_memory.h"
#include "server/transport/shared_memory/slots.h"
#include "stream/reader.h"

namespace sparsefeed::server {
namespace {

// The first byte of a method's name says how large its batches are, and how many.
CallPlan plan_for(const std::string& method) {
  const auto choice = static_cast<uint8_t>(method[0]);
  if (choice % 8 == 7) fail(ErrorKind::kInvalidArgument, "{}", method);
  return test::numbers(choice / 8 % 4 + 1, size_t{16} << (choice % 8 * 3));
}

struct Server {
  std::unique_ptr<WireOffer> offer() {
    const auto start = [this](const std::string& method, Wire& wire) {
      return test::make_call(daemon, wire, [=] { return plan_for(method); });
    };
    return shared.offer({start, [] { return true; }});
  }

  Daemon daemon{test::open_setup()};
  SharedMemory shared{
      {.bytes = 8 * Slots::kBytes, .connections = 20, .patience = std::chrono::hours(1)}};
};

void act(test::SocketClient& client, const std::string& ticket, uint8_t action,
         const std::string& argument) {
  v1::Note note;
  if (action % 8 == 0) return client.write(argument);
  if (action % 8 == 1) return std::this_thread::sleep_for(std::chrono::microseconds(action));
  if ((action & 2) != 0) note.set_method(argument);
  if ((action & 4) != 0) note.set_ticket(action % 2 == 0 ? ticket : argument);
  if (action % 8 == 7) note.Clear();
  note.set_pieces_read(action / 32);
  client.send(note);
}

void run(std::string_view input) {
  static auto* const server = new Server;
  const std::unique_ptr<WireOffer> offer = server->offer();
  v1::Opened opened;
  offer->describe(opened);
  const std::string& ticket = opened.shared_memory().ticket();
  test::SocketClient client(opened.shared_memory());
  if (!input.empty() && input[0] % 4 != 0 && !client.enter(ticket)) std::abort();
  while (input.size() >= 2) {
    const std::string argument(input.substr(2, static_cast<uint8_t>(input[1]) % 16));
    act(client, ticket, static_cast<uint8_t>(input[0]), argument);
    input.remove_prefix(2 + argument.size());
  }
  client.stop_writing();
  while (client.receive()) {
  }
  while (test::status_of(server->daemon.engine()).streams > 0) std::this_thread::yield();
}

}  // namespace
}  // namespace sparsefeed::server

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sparsefeed::server::run({reinterpret_cast<const char*>(data), size});
  return 0;
}
