// Opening files of positions through the engine, on a storage that fails, stalls and changes.

#include <gmock/gmock.h>

#include <list>

#include "formats/catalog.h"
#include "positions/position_stream.h"
#include "storage/disk_cache.h"
#include "stream/reader.h"
#include "support/errors.h"
#include "support/games.h"
#include "support/memory_storage.h"
#include "support/packing.h"

namespace sparsefeed::positions {
namespace {

namespace event = stream::event;
using test::Bytes;
using test::Reader;

class Opening : public ::testing::Test {
 protected:
  Opening() { storage.put("a.binpack", games); }

  stream::Spec spec_of(const std::string& pattern, uint64_t seed = 0,
                       stream::Reading reading = {}) {
    reading.batching.batch_size = 100;
    return position_stream({storage, disk, kBudget},
                           {.sources = {{{pattern}}}, .seed = seed, .shuffle_window = 500},
                           fen_encoder(), reading);
  }

  static Bytes next_bytes(Reader& reader) {
    Bytes bytes;
    const auto payload = reader.next_batch();
    for (const auto& [name, array] : payload->arrays)
      bytes.insert(bytes.end(), array.bytes().begin(), array.bytes().end());
    return bytes;
  }

  Bytes first_batch(stream::Spec spec) {
    Reader reader(engine, std::move(spec));
    return next_bytes(reader);
  }

  template <class Event>
  static Event next_of(Reader& reader) {
    for (;;) {
      const stream::Event next = reader.next();
      if (const auto* wanted = std::get_if<Event>(&next)) return *wanted;
      if (const auto* ended = std::get_if<event::Ended>(&next))
        std::rethrow_exception(ended->error);
    }
  }

  static constexpr uint64_t kBudget = 512 << 20;

  const Bytes games = test::to_binpack(test::random_games(1, 5));
  test::MemoryStorage storage;
  test::TempFolder folder;
  DiskCache disk{{folder.path()}};
  stream::Engine engine{
      {.workers = 1, .memory_bytes = kBudget, .stall_time = std::chrono::milliseconds(60)}};
};

TEST_F(Opening, RanksThatWaitForAHungFileHoldUpNoOtherStream) {
  storage.put("hung.zst", test::zstd_of(games));
  storage.put("hung.vf", test::write_as(formats::viri::format(), test::random_games(1, 5)).bytes);
  for (const std::string name : {"hung.zst", "hung.vf"}) {
    const Bytes expected = first_batch(spec_of("a.binpack"));
    storage.stall_reads(name);
    std::list<Reader> ranks;
    for (int rank = 0; rank < 4; ++rank) {
      EXPECT_THAT(next_of<event::Warning>(ranks.emplace_back(engine, spec_of(name))).message,
                  ::testing::StartsWith(name + ": the filesystem does not answer"));
    }
    EXPECT_EQ(first_batch(spec_of("a.binpack")), expected);
    storage.heal(name);
    for (Reader& rank : ranks) EXPECT_NE(rank.next_batch(), nullptr);
  }
}

TEST_F(Opening, ASlowOneTellsItsProgress) {
  storage.put("b.binpack", games);
  storage.stall_reads("b.binpack");
  Reader reader(engine, spec_of("*"));
  storage.wait_for_stalled_read();
  Progress progress;
  while (progress.activity != "identifying the files" || progress.done == 0)
    progress = next_of<event::Progressed>(reader).progress;
  EXPECT_EQ(std::pair(progress.done, progress.total), std::pair(1UL, 2UL));
  storage.heal("b.binpack");
}

TEST_F(Opening, ItEndsWithItsLastStream) {
  for (int file = 0; file < 2000; ++file) storage.put(fmt::format("many/{:04}", file), games);
  storage.stall_reads("many/0003");
  {
    Reader reader(engine, spec_of("many/*"));
    next_of<event::Warning>(reader);
  }
  while (test::status_of(engine).streams > 0) {
  }
  const uint64_t before = storage.bytes_read();
  storage.heal("many/0003");
  while (test::status_of(engine).stalled_workers > 0) {
  }
  first_batch(spec_of("a.binpack"));
  EXPECT_LT(storage.bytes_read() - before, 500 * games.size());
}

TEST_F(Opening, AnotherSeedDoesNotReadTheFilesAgain) {
  storage.put("a.zst", test::zstd_of(games));
  const Bytes first = first_batch(spec_of("a.zst", 1));
  const uint64_t before = storage.bytes_read();
  EXPECT_NE(first_batch(spec_of("a.zst", 2)), first);
  EXPECT_EQ(storage.bytes_read(), before);
}

TEST_F(Opening, AFailureIsNotRememberedAndAChangeIsSeen) {
  storage.put("a.zst", test::zstd_of(games));
  storage.fail_reads("a.zst");
  EXPECT_ERROR(first_batch(spec_of("a.zst")), kIo, "a.zst: cannot read");
  storage.heal("a.zst");
  const Bytes first = first_batch(spec_of("a.zst"));
  storage.put("a.zst", test::zstd_of(test::to_binpack(test::random_games(2, 5))));
  EXPECT_NE(first_batch(spec_of("a.zst")), first);
}

TEST_F(Opening, AnOrderKeyStandsForTheFilesWhileTheOrderIsThere) {
  Reader first(engine, spec_of("a.binpack"));
  const std::string key = next_of<event::Opened>(first).key;
  EXPECT_EQ(first_batch(spec_of("no such file", 0, {.order_key = key})), next_bytes(first));
  EXPECT_ERROR(first_batch(spec_of("a.binpack", 0, {.order_key = key + "x"})), kForgotten,
               "ask again without its key");
}

}  // namespace
}  // namespace sparsefeed::positions
