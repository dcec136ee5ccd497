#include "features/batch.h"

#include "base/error.h"
#include "base/listed_chain.h"
#include "chess/fen.h"
#include "features/kernel.h"

namespace sparsefeed::features {
namespace {

using chess::Record;

constexpr chess::Fields kNotInFens = {chess::Field::kMove, chess::Field::kScore,
                                      chess::Field::kResult};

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

Array boards_of(RecordRefs records) {
  Array array = Array::of<int8_t>({records.size(), 64});
  const std::span<int8_t> squares = array.values<int8_t>();
  std::ranges::fill(squares, -1);
  Gathered gathered;
  Board board;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i % gathered.size() == 0) gather(records.subspan(i), gathered);
    board.load(gathered[i % gathered.size()]);
    for (int k = 0; k < board.size; ++k)
      squares[64 * i + board.squares[k]] = static_cast<int8_t>(6 * board.black[k] + board.types[k]);
  }
  return array;
}

[[gnu::flatten]] Totals write_portable(const BatchLayout& layout, RecordRefs records,
                                       const Outputs& out) {
  return write_batch<Board>(layout, records, out);
}

}  // namespace

[[gnu::noinline]] void refuse_crowded(const Record& record, int active, int width,
                                      const FeatureSet& set) {
  fail(ErrorKind::kLimit, "the position {} has {} features, but a row holds {}{}",
       to_fen(unpack(record).position, record.ply), active, width,
       set.has_tables() && width != kMaxTableWidth ? "; give the features a larger width=" : "");
}

void BatchLayout::validate() const {
  if (output_buckets > kMaxOutputBuckets) {
    fail(ErrorKind::kInvalidArgument, "output_buckets is {}; it must be from 1 to {}",
         output_buckets, kMaxOutputBuckets);
  }
}

Arrays build_batch(const BatchLayout& layout, RecordRefs records, CpuLevel level) {
  return build_batch(layout, records,
                     [level](const BatchLayout& wanted, RecordRefs given, const Outputs& out) {
                       return kernels()(level, wanted, given, out);
                     });
}

Arrays build_batch(const BatchLayout& layout, RecordRefs records, const Kernel& kernel) {
  const FeatureSet& features = layout.features;
  const size_t size = records.size();
  // Room for full rows costs little: most pages that are not written are never mapped.
  const size_t room = size * features.width() + features.blocks().size() * kRowSlack;
  const DType index_type = features.is_wide() ? DType::kUint32 : DType::kUint16;
  Array first(index_type, {room});
  Array second(index_type, {room});
  Array counts = Array::of<uint8_t>({size, features.blocks().size()});
  Array second_counts = Array::of<uint8_t>(counts.shape());
  Array score = Array::of<int16_t>({size});
  Array result = Array::of<int8_t>({size});
  Array white_to_move = Array::of<uint8_t>({size});
  Array piece_count = Array::of<uint8_t>({size});
  const Totals totals = kernel(layout, records,
                               {.indices = {first.bytes().data(), second.bytes().data()},
                                .counts = {counts.bytes().data(), second_counts.bytes().data()},
                                .score = score.values<int16_t>().data(),
                                .result = result.values<int8_t>().data(),
                                .white_to_move = white_to_move.values<uint8_t>().data(),
                                .piece_count = piece_count.values<uint8_t>().data()});
  first.truncate(totals[0]);
  second.truncate(totals[1]);

  Arrays arrays = {{"counts", counts},          {"first_indices", first},
                   {"second_indices", second},  {"score", score},
                   {"result", result},          {"white_to_move", white_to_move},
                   {"piece_count", piece_count}};
  if (features.has_tables()) arrays.push_back({"second_counts", second_counts});
  if (features.has_values()) {
    arrays.push_back({"values", feature_values(features, counts.bytes(), totals[0])});
    if (features.has_tables())
      arrays.push_back(
          {"second_values", feature_values(features, second_counts.bytes(), totals[1])});
  }
  if (layout.boards) arrays.push_back({"boards", boards_of(records)});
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
      chess::Entry entry = chess::parse_fen(fens[i]);
      entry.missing = entry.missing | kNotInFens;
      records[i] = pack(entry);
    } catch (const Error& error) {
      fail(error.kind(), "fens[{}]: {}", i, error.what());
    }
    order[i] = &records[i];
  }
  Arrays arrays = build_batch(layout, order);
  std::ranges::move(layout.columns.build(order), std::back_inserter(arrays));
  return arrays;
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
                                kernel_handler<Kernels>(CpuLevel::kAvx2, write_batch_avx2),
                                kernel_handler<Kernels>(CpuLevel::kAvx512, write_batch_avx512),
#endif
                            });
  return dispatcher;
}

const ListedChain kListed("features", kernels);

}  // namespace sparsefeed::features
