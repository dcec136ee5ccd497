#include "formats/binpack/reader.h"

#include "base/random.h"
#include "formats/binpack/chunk_finder.h"
#include "formats/binpack/kernels.h"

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

// Collects chunks until there are enough to run a kernel on.
class JobQueue {
 public:
  explicit JobQueue(const ReadOptions& options) : options_(options) {}

  void add(const File& file, const Chunk& chunk, uint64_t key, BlockContents& contents) {
    const size_t expected = options_.expected_per_block * chunk.payload.size() / kBlockBytes;
    jobs_.push_back(
        {ChunkDecoder(chunk.payload),
         filter::Sifter(options_.sieve, key, options_.allowance, expected + expected / 8)});
    contents.bytes += kHeaderBytes + chunk.payload.size();
    origins_.push_back({&file, chunk.offset, &contents});
    if (jobs_.size() == kMostJobsAtOnce) flush();
  }

  void flush() {
    if (jobs_.empty()) return;
    kernels()(options_.level, jobs_);
    for (size_t i = 0; i < jobs_.size(); ++i) {
      const auto& [file, offset, contents] = origins_[i];
      if (const auto& fault = jobs_[i].decoder.fault()) {
        contents->damage.push_back(describe(*file, offset, *fault));
      } else {
        contents->harvest.append(std::move(jobs_[i].sifter).finish());
      }
    }
    jobs_.clear();
    origins_.clear();
  }

 private:
  struct Origin {
    const File* file;
    uint64_t offset;
    BlockContents* contents;
  };

  const ReadOptions& options_;
  std::vector<ChunkJob> jobs_;
  std::vector<Origin> origins_;
};

class Reader final : public Format {
 public:
  std::vector<BlockContents> read(std::span<const Block> blocks,
                                  const ReadOptions& options) const override {
    std::vector<BlockContents> contents(blocks.size());
    const auto buffers = borrow_buffers(blocks.size());
    JobQueue queue(options);
    for (size_t i = 0; i < blocks.size(); ++i) {
      const auto& [file, index, key] = blocks[i];
      FoundChunks found = find_chunks(*file, index, buffers[i], options.look_back);
      contents[i].damage = std::move(found.damage);
      for (size_t chunk = 0; chunk < found.chunks.size(); ++chunk) {
        queue.add(*file, found.chunks[chunk], make_key(key, chunk), contents[i]);
      }
    }
    queue.flush();
    for (BlockContents& block : contents) shorten(block.damage);
    return contents;
  }
};

}  // namespace

const Format& reader() {
  static const Reader instance;
  return instance;
}

}  // namespace sparsefeed::formats::binpack
