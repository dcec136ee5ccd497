#include "base/random.h"
#include "formats/binpack/chunk_finder.h"
#include "formats/binpack/dialect_decoder.h"
#include "formats/binpack/kernels.h"
#include "formats/binpack/writer.h"
#include "formats/catalog.h"
#include "formats/entry_sink.h"
#include "formats/units.h"

namespace sparsefeed::formats::binpack {
namespace {

// Jobs are large next to the smallest chunks, of which a block can hold 25,000.
constexpr size_t kMostJobsAtOnce = 1024;

// Fresh memory costs a page fault per 4 KiB, a tenth of the whole decoding time. So each thread
// keeps its buffers, unless an unusual chunk has blown one up.
std::span<std::vector<uint8_t>> borrow_buffers(size_t count) {
  thread_local std::vector<std::vector<uint8_t>> buffers;
  if (buffers.size() < count) buffers.resize(count);
  for (std::vector<uint8_t>& buffer : buffers) {
    if (buffer.size() > 3 * kBlockBytes) std::vector<uint8_t>().swap(buffer);
    buffer.reserve(3 * kBlockBytes);
  }
  return std::span(buffers).first(count);
}

// The kernels judge scores as they are stored, and know no games. So other chunks go through the
// decoder by itself.
void run_alone(auto& decoder, filter::EntryFilter& entry_filter, std::optional<int16_t> fill) {
  const chess::Packer pack = chess::fastest_packer();
  std::vector<chess::Entry> chain;
  for (chess::Entry entry; decoder.next(entry);) {
    if (fill && entry.score == chess::Entry::kNoScore) {
      entry.score = *fill;
      entry.missing.add(chess::Field::kScore);
    }
    chain.push_back(entry);
    if (decoder.chain().remaining > 0) continue;
    entry_filter.begin_game(chain);
    for (const chess::Entry& each : chain) entry_filter.offer(each, pack);
    chain.clear();
  }
}

bool judges_scores(const filter::Settings& settings) {
  return settings.wld_filtered || settings.skip_placeholder_zero ||
         settings.own.names_placeholders();
}

// Collects chunks until there are enough to run a kernel on.
class JobQueue {
 public:
  explicit JobQueue(const ReadOptions& options) : options_(options) {}

  void add(const Block& block, const Chunk& chunk, uint64_t key, BlockContents& contents) {
    const size_t expected = options_.expected_per_block * chunk.payload.size() / kBlockBytes;
    const filter::Labels labels = labels_of(format(), *block.interpretation);
    ChunkJob job{ChunkDecoder(chunk.payload),
                 filter::EntryFilter(options_.tables, key, options_.allowance,
                                     expected + expected / 8, labels)};
    contents.bytes += kHeaderBytes + chunk.payload.size();
    const Origin origin{&block, chunk.offset, &contents};
    if (const std::optional<int16_t> fill = fill_for_marks(*block.interpretation);
        fill || options_.tables.settings().games ||
        (labels.rule_scale != 1 && judges_scores(options_.tables.settings()))) {
      run_alone(job.decoder, job.entry_filter, fill);
      return collect(job, origin);
    }
    jobs_.push_back(std::move(job));
    origins_.push_back(origin);
    if (jobs_.size() == kMostJobsAtOnce) flush();
  }

  void flush() {
    if (jobs_.empty()) return;
    kernels()(options_.level, jobs_);
    for (size_t i = 0; i < jobs_.size(); ++i) collect(jobs_[i], origins_[i]);
    jobs_.clear();
    origins_.clear();
  }

 private:
  struct Origin {
    const Block* block;
    uint64_t offset;
    BlockContents* contents;
  };

  void collect(ChunkJob& job, const Origin& origin) const {
    const std::optional<Fault>& fault = job.decoder.fault();
    if (!fault) return origin.contents->filtered.append(std::move(job.entry_filter).finish());
    if (const std::optional<Dialect> dialect = DialectDecoder::dialect_of(job.decoder.payload()))
      return read_again(job, *dialect, origin);
    origin.contents->damage.push_back(describe(*origin.block->file, origin.offset, *fault));
  }

  void read_again(ChunkJob& job, Dialect dialect, const Origin& origin) const {
    const Interpretation& interpretation = *origin.block->interpretation;
    DialectDecoder decoder(job.decoder.payload(), dialect);
    filter::EntryFilter entry_filter(options_.tables, job.entry_filter.key(), options_.allowance, 0,
                                     labels_of(format(), interpretation));
    run_alone(decoder, entry_filter, fill_for_marks(interpretation));
    BlockContents& contents = *origin.contents;
    contents.filtered.append(std::move(entry_filter).finish());
    contents.is_new = true;
    if (const uint64_t count = decoder.dropped_rights())
      contents.notes["entries lost castling rights whose king is not on the e-file"] += count;
    if (const uint64_t count = decoder.dropped_squares())
      contents.notes["entries lost an en passant square of the rule before May 2021"] += count;
  }

  const ReadOptions& options_;
  std::vector<ChunkJob> jobs_;
  std::vector<Origin> origins_;
};

std::vector<BlockContents> read(std::span<const Block> blocks, const ReadOptions& options) {
  std::vector<BlockContents> contents(blocks.size());
  const auto buffers = borrow_buffers(blocks.size());
  JobQueue queue(options);
  for (size_t i = 0; i < blocks.size(); ++i) {
    FoundChunks found = find_chunks(blocks[i], buffers[i], options.look_back);
    contents[i].damage = std::move(found.damage);
    for (size_t chunk = 0; chunk < found.chunks.size(); ++chunk) {
      queue.add(blocks[i], found.chunks[chunk], make_key(blocks[i].key, chunk), contents[i]);
    }
  }
  queue.flush();
  for (BlockContents& block : contents) {
    block.faults = block.damage.size();
    note_left_out(block, chess::Field::kScore, block.filtered.unscored);
    shorten(block, options.most_reports);
  }
  return contents;
}

}  // namespace

const Format& format() {
  static const Format format{.name = "binpack",
                             .extensions = {".binpack"},
                             .pawn = kStockfishPawn,
                             .has_mark = true,
                             .has_games = true,
                             .read = read,
                             .make_writer = make_writer<Writer>,
                             .needed_to_write = chess::Fields::all()};
  return format;
}

}  // namespace sparsefeed::formats::binpack
