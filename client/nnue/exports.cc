// The nine functions that nnue-pytorch loads with ctypes, compiled once for each generation.

#include <memory>
#include <mutex>
#include <utility>

#include "generations.h"
#include "loader.h"

namespace {

namespace client = sparsefeed::client;
namespace nnue = sparsefeed::nnue;

// Only the 2026 trainer passes its rank.
#if SPARSEFEED_YEAR == 2026
namespace generation = nnue::nnue_2026;
#define SPARSEFEED_RANK_PARAMETER , nnue::Rank rank
#define SPARSEFEED_RANK rank
#else
namespace generation = nnue::nnue_2025;
#define SPARSEFEED_RANK_PARAMETER
#define SPARSEFEED_RANK std::nullopt
#endif

template <class Action>
auto guarded(const Action& action) noexcept {
  try {
    return action();
  } catch (const std::exception& error) {
    nnue::die(error.what());
  }
}

struct OwnedSparseBatch : generation::SparseBatch {
  nnue::Blocks blocks;
};

// A padded batch is tens of megabytes, and mapping those anew each time costs more than filling
// them.
class SpareBatches {
 public:
  // It is never destroyed: the trainer exits while another thread is still fetching.
  static SpareBatches& instance() {
    static auto* spares = new SpareBatches;
    return *spares;
  }

  OwnedSparseBatch* fill(const client::Batch& batch) {
    std::unique_ptr<OwnedSparseBatch> owned;
    if (const std::lock_guard lock(mutex_); !spares_.empty()) {
      owned = std::move(spares_.back());
      spares_.pop_back();
    }
    if (!owned) owned = std::make_unique<OwnedSparseBatch>();
    static_cast<generation::SparseBatch&>(*owned) =
        generation::to_sparse_batch(batch, owned->blocks);
    return owned.release();
  }

  void take_back(std::unique_ptr<OwnedSparseBatch> batch) {
    const std::lock_guard lock(mutex_);
    if (batch && spares_.size() < kMostSpares) spares_.push_back(std::move(batch));
  }

 private:
  static constexpr size_t kMostSpares = 4;

  std::mutex mutex_;
  std::vector<std::unique_ptr<OwnedSparseBatch>> spares_;
};

struct Fen {
  int size;
  const char* text;
};

struct FenBatch {
  int size;
  const Fen* fens;
};

struct OwnedFenBatch : FenBatch {
  explicit OwnedFenBatch(const client::FenBatch& batch)
      : FenBatch(), texts(batch.fens.begin(), batch.fens.end()) {
    for (const std::string& text : texts)
      entries.push_back({static_cast<int>(text.size()), text.c_str()});
    size = static_cast<int>(entries.size());
    fens = entries.data();
  }

  std::vector<std::string> texts;
  std::vector<Fen> entries;
};

// The trainer may destroy a stream while another thread is fetching from it.
template <class Batch>
class SharedStream {
 public:
  // Lightning's first process creates its streams before it launches the others, and only then
  // learns that it is a rank. So where the launcher must tell, opening waits for the first fetch.
  explicit SharedStream(nnue::Opener<Batch> open) : open_(std::move(open)) {
    if (SPARSEFEED_YEAR == 2026) open_once();
  }

  // A rank's part of the last batch may be empty, which the trainer cannot take.
  std::optional<Batch> next() {
    nnue::refuse_fork();
    const std::lock_guard lock(fetching_);
    open_once();
    std::optional<Batch> batch = stream_ ? stream_->next() : std::nullopt;
    return batch && batch->size() > 0 ? batch : std::nullopt;
  }

  // The few bytes of this object stay, for a fetch that is just about to start.
  void close() {
    if (nnue::forked()) return;
    {
      const std::lock_guard lock(opening_);
      open_ = nullptr;
      if (stream_) stream_->cancel();
    }
    const std::scoped_lock lock(fetching_, opening_);
    stream_.reset();
  }

 private:
  void open_once() {
    const std::lock_guard lock(opening_);
    if (open_) stream_ = std::exchange(open_, nullptr)();
  }

  std::mutex fetching_;
  std::mutex opening_;
  nnue::Opener<Batch> open_;
  std::optional<client::Stream<Batch>> stream_;
};

using SparseStream = SharedStream<client::Batch>;
using FenStream = SharedStream<client::FenBatch>;

std::span<const char* const> list_of(const char* const* texts, int count) {
  if (count < 0 || (count > 0 && texts == nullptr))
    nnue::die("a list of names or FENs is null or has a negative length");
  return {texts, static_cast<size_t>(count)};
}

template <class T>
T* checked(T* pointer) {
  if (pointer == nullptr) nnue::die("an argument is null");
  return pointer;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// `concurrency` goes unused: the server sizes itself.
void* create_sparse_batch_stream(const char* features, int /*concurrency*/, int file_count,
                                 const char* const* files, int batch_size, bool cyclic,
                                 generation::SkipConfig skip SPARSEFEED_RANK_PARAMETER) {
  return guarded([&] {
    return new SparseStream(
        nnue::plan_positions({generation::kConvention, list_of(files, file_count), batch_size,
                              cyclic, to_filter(skip), SPARSEFEED_RANK},
                             checked(features)));
  });
}

void* create_fen_batch_stream(int /*concurrency*/, int file_count, const char* const* files,
                              int batch_size, bool cyclic,
                              generation::SkipConfig skip SPARSEFEED_RANK_PARAMETER) {
  return guarded([&] {
    return new FenStream(nnue::plan_fens({generation::kConvention, list_of(files, file_count),
                                          batch_size, cyclic, to_filter(skip), SPARSEFEED_RANK}));
  });
}

generation::SparseBatch* fetch_next_sparse_batch(void* stream) {
  return guarded([&] {
    const auto batch = checked(static_cast<SparseStream*>(stream))->next();
    return batch ? SpareBatches::instance().fill(*batch) : nullptr;
  });
}

void* fetch_next_fen_batch(void* stream) {
  return guarded([&]() -> FenBatch* {
    const auto batch = checked(static_cast<FenStream*>(stream))->next();
    return batch ? new OwnedFenBatch(*batch) : nullptr;
  });
}

generation::SparseBatch* get_sparse_batch_from_fens(const char* features, int count,
                                                    const char* const* fens, const int* scores,
                                                    const int* /*plies*/, const int* results) {
  return guarded([&] {
    OwnedSparseBatch* batch = SpareBatches::instance().fill(
        nnue::from_fens(checked(features), generation::kConvention, list_of(fens, count)));
    for (int i = 0; i < count; ++i) {
      batch->start.score[i] = static_cast<float>(checked(scores)[i]);
      batch->start.outcome[i] = (static_cast<float>(checked(results)[i]) + 1) / 2;
    }
    return batch;
  });
}

void destroy_sparse_batch_stream(void* stream) {
  if (stream != nullptr) static_cast<SparseStream*>(stream)->close();
}

void destroy_fen_batch_stream(void* stream) {
  if (stream != nullptr) static_cast<FenStream*>(stream)->close();
}

void destroy_sparse_batch(generation::SparseBatch* batch) {
  SpareBatches::instance().take_back(
      std::unique_ptr<OwnedSparseBatch>(static_cast<OwnedSparseBatch*>(batch)));
}

void destroy_fen_batch(void* batch) {
  delete static_cast<OwnedFenBatch*>(static_cast<FenBatch*>(batch));
}

}  // extern "C"
#pragma GCC visibility pop
