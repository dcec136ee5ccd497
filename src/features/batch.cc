#include "features/batch.h"

#include "base/error.h"
#include "chess/fen.h"

namespace sparsefeed::features {
namespace {

using chess::Record;
using Records = std::span<const Record>;

// A board is written a byte at a time and read in vectors, which stalls while the stores are fresh.
// So several are made before the first is used.
constexpr size_t kBoardsAtOnce = 16;

// Each record of a large window is a miss in the cache and in the TLB. In a loop that does nothing
// else, the misses overlap.
Records gather(RecordRefs records) {
  thread_local std::vector<Record> gathered;
  constexpr size_t kMostKept = size_t{1} << 17;
  if (gathered.size() > kMostKept) std::vector<Record>().swap(gathered);
  if (gathered.size() < records.size()) gathered.resize(records.size());
  std::ranges::transform(records, gathered.begin(), [](const Record* record) { return *record; });
  return std::span(gathered).first(records.size());
}

[[noreturn, gnu::noinline]] void refuse(const chess::Record& record, size_t active, int width) {
  fail(ErrorKind::kLimit, "the position {} has {} features, but a row holds {}",
       to_fen(unpack(record).position, record.ply), active, width);
}

template <class T, class Value>
NamedArray column(const char* name, Records records, const Value& value_of) {
  Array array = Array::of<T>({records.size()});
  std::ranges::transform(records, array.values<T>().begin(),
                         [&](const Record& record) { return static_cast<T>(value_of(record)); });
  return {name, std::move(array)};
}

Array feature_values(const FeatureSet& features, std::span<const uint8_t> counts, size_t total) {
  Array array = Array::of<uint8_t>({total});
  const std::span<uint8_t> values = array.values<uint8_t>();
  std::ranges::fill(values, 1);
  size_t start = 0;
  for (size_t i = 0; i < counts.size(); start += counts[i++]) {
    const Block& block = features.blocks()[i % features.blocks().size()];
    const auto* king_piece = std::get_if<KingPiece>(&block.encoder);
    if (king_piece != nullptr && king_piece->has_king_feature()) {
      values[start + counts[i] / 2] = counts[i] / 2;
    }
  }
  return array;
}

void add_indices(const BatchLayout& layout, Records records, Arrays& arrays) {
  const FeatureSet& features = layout.features;
  // Room for full rows costs nothing: pages that are never written are never mapped.
  const size_t room = records.size() * features.width() + features.blocks().size() * kRowSlack;
  Array first = Array::of<uint16_t>({room});
  Array second = Array::of<uint16_t>({room});
  Array counts = Array::of<uint8_t>({records.size(), features.blocks().size()});
  const Rows starts = {first.values<uint16_t>().data(), second.values<uint16_t>().data()};
  uint8_t* next_count = counts.values<uint8_t>().data();
  size_t total = 0;
  std::vector<Board> boards;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i % kBoardsAtOnce == 0) {
      boards.clear();
      for (const Record& next : records.subspan(i, std::min(kBoardsAtOnce, records.size() - i)))
        boards.emplace_back(next);
    }
    const Record& record = records[i];
    const Board& board = boards[i % kBoardsAtOnce];
    const int white = layout.side_to_move_first && record.black_to_move ? 1 : 0;
    const size_t row_start = total;
    for (const Block& block : features.blocks()) {
      const Rows rows = {starts[white] + total, starts[1 - white] + total};
      const int count =
          std::visit([&](const auto& set) { return set.write(board, rows); }, block.encoder);
      *next_count++ = static_cast<uint8_t>(count);
      total += count;
    }
    if (total - row_start > static_cast<size_t>(features.width())) {
      refuse(record, total - row_start, features.width());
    }
  }
  first.truncate(total);
  second.truncate(total);
  if (features.has_values()) {
    arrays.push_back({"values", feature_values(features, counts.values<uint8_t>(), total)});
  }
  arrays.push_back({"counts", std::move(counts)});
  arrays.push_back({"first_indices", std::move(first)});
  arrays.push_back({"second_indices", std::move(second)});
}

Arrays build(const BatchLayout& layout, RecordRefs scattered) {
  const Records records = gather(scattered);
  Arrays arrays;
  add_indices(layout, records, arrays);
  const auto pieces = [](const Record& record) { return chess::count(record.occupied); };
  arrays.push_back(column<int16_t>("score", records, [](const Record& r) { return r.score; }));
  arrays.push_back(column<int8_t>("result", records, [](const Record& r) { return r.result; }));
  arrays.push_back(
      column<uint8_t>("white_to_move", records, [](const Record& r) { return !r.black_to_move; }));
  arrays.push_back(column<uint8_t>("piece_count", records, pieces));
  if (layout.output_buckets > 0) {
    const uint32_t divisor = (32 + layout.output_buckets - 1) / layout.output_buckets;
    arrays.push_back(column<uint8_t>("output_bucket", records,
                                     [&](const Record& r) { return (pieces(r) - 2) / divisor; }));
  }
  return arrays;
}

// The kernels are one source, compiled once per level.
[[gnu::flatten]] Arrays build_portable(const BatchLayout& layout, RecordRefs records) {
  return build(layout, records);
}

#ifdef __x86_64__
[[gnu::flatten, gnu::target(SPARSEFEED_AVX2)]] Arrays build_avx2(const BatchLayout& layout,
                                                                 RecordRefs records) {
  return build(layout, records);
}
#endif

}  // namespace

void BatchLayout::validate() const {
  if (output_buckets > kMaxOutputBuckets) {
    fail(ErrorKind::kInvalidArgument, "output_buckets is {}; it must be from 1 to {}",
         output_buckets, kMaxOutputBuckets);
  }
}

Arrays build_batch_from_fens(const BatchLayout& layout, std::span<const std::string> fens) {
  std::vector<chess::Record> records(fens.size());
  std::vector<const chess::Record*> order(fens.size());
  for (size_t i = 0; i < fens.size(); ++i) {
    try {
      records[i] = pack(chess::parse_fen(fens[i]));
    } catch (const Error& error) {
      fail(error.kind(), "fens[{}]: {}", i, error.what());
    }
    order[i] = &records[i];
  }
  return build_batch(layout, order);
}

Arrays build_text_batch(RecordRefs records) {
  const Records gathered = gather(records);
  std::string fens;
  std::string moves;
  for (const Record& record : gathered) {
    (fens += to_fen(unpack(record).position, record.ply)) += '\n';
    (moves += to_uci(record.move)) += '\n';
  }
  const auto text = [](const char* name, const std::string& lines) {
    Array array = Array::of<uint8_t>({lines.size()});
    std::ranges::copy(lines, array.bytes().begin());
    return NamedArray{name, std::move(array)};
  };
  return {text("fens", fens), text("moves", moves),
          column<int16_t>("score", gathered, [](const Record& r) { return r.score; }),
          column<uint16_t>("ply", gathered, [](const Record& r) { return r.ply; }),
          column<int8_t>("result", gathered, [](const Record& r) { return r.result; })};
}

Kernels& kernels() {
  static Kernels dispatcher("build features", ErrorKind::kInternal,
                            {
                                kernel_handler<Kernels>(CpuLevel::kPortable, build_portable),
#ifdef __x86_64__
                                kernel_handler<Kernels>(CpuLevel::kAvx2, build_avx2),
#endif
                            });
  return dispatcher;
}

const ListedChain kListed("features", kernels);

}  // namespace sparsefeed::features
