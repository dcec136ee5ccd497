#include "offline/export/shuffler.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/error.h"
#include "base/random.h"

namespace sparsefeed::offline {
namespace {

using chess::Record;

enum Purpose : uint8_t { kPileKey, kDealKey, kBatchKey };

// Each worker holds a batch. Smaller ones would mean smaller reads.
constexpr uint64_t kBatchesPerPile = 16;
// Each batch looks at every pile, and each checkpoint lists them.
constexpr size_t kMostPiles = size_t{1} << 18;

// Draws without replacement among piles of given sizes, from a binary tree of their sums.
class Urn {
 public:
  explicit Urn(std::span<const uint64_t> sizes)
      : leaves_(std::bit_ceil(sizes.size())), sums_(2 * leaves_) {
    std::ranges::copy(sizes, &sums_[leaves_]);
    for (size_t node = leaves_ - 1; node > 0; --node)
      sums_[node] = sums_[2 * node] + sums_[2 * node + 1];
  }

  size_t draw(Random& random) {
    uint64_t ball = random.below(sums_[1]--);
    size_t node = 1;
    while (node < leaves_) {
      const uint64_t on_the_left = sums_[2 * node];
      const uint64_t go_right = ball >= on_the_left ? 1 : 0;
      ball -= go_right * on_the_left;
      node = 2 * node + go_right;
      --sums_[node];
    }
    return node - leaves_;
  }

 private:
  size_t leaves_;
  std::vector<uint64_t> sums_;
};

}  // namespace

Shuffler::Shuffler(OutputFile& spool, uint64_t memory, uint64_t key, State& state)
    : spool_(spool), pile_size_(memory / sizeof(Record)), key_(key), state_(state) {}

void Shuffler::add_pile(std::span<Record> records) {
  if (records.empty()) return;
  if (state_.dealt.size() == kMostPiles) {
    fail(ErrorKind::kLimit, "a part is more than {} times shuffle_memory; raise that", kMostPiles);
  }
  shuffle(records, make_key(key_, kPileKey, state_.dealt.size()));
  spool_.append(std::as_bytes(records));
  state_.spooled += records.size();
  state_.dealt.push_back(0);
}

uint64_t Shuffler::left() const {
  return state_.spooled - std::accumulate(state_.dealt.begin(), state_.dealt.end(), uint64_t{0});
}

std::function<chess::Records()> Shuffler::deal() {
  const size_t piles = state_.dealt.size();
  std::vector<uint64_t> tops(piles);
  std::vector<uint64_t> sizes(piles);
  for (size_t pile = 0; pile < piles; ++pile) {
    tops[pile] = pile * pile_size_ + state_.dealt[pile];
    sizes[pile] = std::min((pile + 1) * pile_size_, state_.spooled) - tops[pile];
  }
  const uint64_t size = std::min(left(), std::max<uint64_t>(1, pile_size_ / kBatchesPerPile));
  const uint64_t batch = state_.batches++;
  Urn urn(sizes);
  Random random(make_key(key_, kDealKey, batch));
  std::vector<uint64_t> counts(piles);
  for (uint64_t i = 0; i < size; ++i) ++counts[urn.draw(random)];
  for (size_t pile = 0; pile < piles; ++pile) state_.dealt[pile] += counts[pile];

  return [&spool = spool_, key = make_key(key_, kBatchKey, batch), size, tops = std::move(tops),
          counts = std::move(counts)] {
    chess::Records records(size);
    std::span<Record> rest = records;
    for (size_t pile = 0; pile < tops.size(); ++pile) {
      spool.read(tops[pile] * sizeof(Record), std::as_writable_bytes(rest.first(counts[pile])));
      rest = rest.subspan(counts[pile]);
    }
    shuffle(std::span(records), key);
    return records;
  };
}

void Shuffler::discard_dealt() {
  for (size_t pile = 0; pile < state_.dealt.size(); ++pile) {
    if (state_.dealt[pile] > 0)
      spool_.discard(pile * pile_size_ * sizeof(Record), state_.dealt[pile] * sizeof(Record));
  }
}

}  // namespace sparsefeed::offline
