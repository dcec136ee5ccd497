#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "chess/fen.h"
#include "formats/format.h"
#include "server/tools/tools.h"

namespace sparsefeed::server {
namespace {

// Printing is far slower than decoding, so full lanes would buy nothing but memory.
constexpr uint64_t kBlocksAtOnce = 4;

void print(std::span<const chess::Record> records) {
  for (const chess::Record& record : records) {
    const chess::Entry entry = unpack(record);
    const std::string line = fmt::format("{}\t{}\t{}\t{}\t{}\n", to_fen(entry.position, entry.ply),
                                         to_uci(entry.move), entry.score, entry.ply, entry.result);
    if (std::fputs(line.c_str(), stdout) == EOF)
      fail_errno(errno, "standard output", "cannot write");
  }
  if (std::fflush(stdout) != 0) fail_errno(errno, "standard output", "cannot write");
}

}  // namespace

void dump(const DumpOptions& options) {
  const DiskFile file({options.file.string(), options.file});
  if (file.size() == 0)
    fmt::print(stderr, "sparsefeed: warning: {}: the file is empty\n", file.name());
  const formats::Format& format = formats::detect_format(file);
  const filter::Sieve everything;
  const uint64_t block_count = formats::block_count(file.size());
  for (uint64_t next = 0; next < block_count;) {
    std::vector<formats::Block> blocks(std::min(kBlocksAtOnce, block_count - next));
    for (formats::Block& block : blocks) block = {&file, next++};
    filter::Allowance allowance(UINT64_MAX);
    for (const formats::BlockContents& contents : format.read(blocks, {everything, allowance})) {
      print(contents.harvest.records);
      for (const Damage& damage : contents.damage) {
        if (options.on_damage == "error") throw Error(ErrorKind::kDamaged, damage.message());
        fmt::print(stderr, "sparsefeed: warning: {}\n", damage.message());
      }
    }
  }
}

}  // namespace sparsefeed::server
