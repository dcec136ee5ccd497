#include "features/batch.h"

#include "base/error.h"
#include "base/listed_chain.h"
#include "chess/fen.h"
#include "features/kernel.h"

namespace sparsefeed::features {
namespace {

using chess::Record;

template <class T, class Value>
NamedArray column(const char* name, const auto& items, const Value& value_of) {
  Array array = Array::of<T>({items.size()});
  std::ranges::transform(items, array.values<T>().begin(),
                         [&](const auto& item) { return static_cast<T>(value_of(item)); });
  return {name, std::move(array)};
}

Array feature_values(const FeatureSet& features, std::span<const uint8_t> counts, size_t total) {
  Array array = Array::of<uint8_t>({total});
  const std::span<uint8_t> values = array.values<uint8_t>();
  std::ranges::fill(values, 1);
  size_t start = 0;
  for (size_t i = 0; i < counts.size(); start += counts[i++]) {
    const FeatureBlock& block = features.blocks()[i % features.blocks().size()];
    const auto* king_piece = std::get_if<KingPiece>(&block.encoder);
    if (king_piece != nullptr && king_piece->has_king_feature()) {
      values[start + counts[i] / 2] = counts[i] / 2;
    }
  }
  return array;
}

[[gnu::flatten]] size_t write_portable(const BatchLayout& layout, RecordRefs records,
                                       const Outputs& out) {
  return write_batch<Board>(layout, records, out);
}

#ifdef __x86_64__
[[gnu::flatten, gnu::target(SPARSEFEED_AVX2)]] size_t write_avx2(const BatchLayout& layout,
                                                                 RecordRefs records,
                                                                 const Outputs& out) {
  return write_batch<Board>(layout, records, out);
}
#endif

}  // namespace

[[gnu::noinline]] void refuse_crowded(const Record& record, int active, int width) {
  fail(ErrorKind::kLimit, "the position {} has {} features, but a row holds {}",
       to_fen(unpack(record).position, record.ply), active, width);
}

void BatchLayout::validate() const {
  if (output_buckets > kMaxOutputBuckets) {
    fail(ErrorKind::kInvalidArgument, "output_buckets is {}; it must be from 1 to {}",
         output_buckets, kMaxOutputBuckets);
  }
}

Arrays build_batch(const BatchLayout& layout, RecordRefs records, CpuLevel level) {
  const FeatureSet& features = layout.features;
  const size_t size = records.size();
  // Room for full rows costs little: most pages that are not written are never mapped.
  const size_t room = size * features.width() + features.blocks().size() * kRowSlack;
  Array first = Array::of<uint16_t>({room});
  Array second = Array::of<uint16_t>({room});
  Array counts = Array::of<uint8_t>({size, features.blocks().size()});
  Array score = Array::of<int16_t>({size});
  Array result = Array::of<int8_t>({size});
  Array white_to_move = Array::of<uint8_t>({size});
  Array piece_count = Array::of<uint8_t>({size});
  const size_t total =
      kernels()(level, layout, records,
                {.indices = {first.values<uint16_t>().data(), second.values<uint16_t>().data()},
                 .counts = counts.values<uint8_t>().data(),
                 .score = score.values<int16_t>().data(),
                 .result = result.values<int8_t>().data(),
                 .white_to_move = white_to_move.values<uint8_t>().data(),
                 .piece_count = piece_count.values<uint8_t>().data()});
  first.truncate(total);
  second.truncate(total);

  Arrays arrays = {{"counts", counts},          {"first_indices", first},
                   {"second_indices", second},  {"score", score},
                   {"result", result},          {"white_to_move", white_to_move},
                   {"piece_count", piece_count}};
  if (features.has_values()) {
    arrays.push_back({"values", feature_values(features, counts.values<uint8_t>(), total)});
  }
  if (layout.output_buckets > 0) {
    const uint32_t divisor = (32 + layout.output_buckets - 1) / layout.output_buckets;
    arrays.push_back(column<uint8_t>("output_bucket", piece_count.values<uint8_t>(),
                                     [&](uint32_t pieces) { return (pieces - 2) / divisor; }));
  }
  return arrays;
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
  // In a loop that does nothing else, the misses in the cache overlap.
  std::vector<Record> gathered(records.size());
  std::ranges::transform(records, gathered.begin(), [](const Record* record) { return *record; });
  std::string fens;
  std::string moves;
  for (const Record& record : gathered) {
    if (chess::Fields::from_bits(record.missing).has(chess::Field::kPly)) {
      std::string board;
      append_position(unpack(record).position, board);
      fail(ErrorKind::kMismatch,
           "the position {} has no ply, which the batch's FENs need; give a fill for ply", board);
    }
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
                                kernel_handler<Kernels>(CpuLevel::kPortable, write_portable),
#ifdef __x86_64__
                                kernel_handler<Kernels>(CpuLevel::kAvx2, write_avx2),
                                kernel_handler<Kernels>(CpuLevel::kAvx512, write_batch_avx512),
#endif
                            });
  return dispatcher;
}

const ListedChain kListed("features", kernels);

}  // namespace sparsefeed::features
