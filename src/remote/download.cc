#include "remote/download.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace sparsefeed::remote {
namespace {

constexpr uint64_t kPieceBytes = PartialCopy::kPieceBytes;
constexpr auto kLookAgain = std::chrono::milliseconds(100);

// A fault of the disk cache, on its way through the service's code. It names the file already.
struct CacheFault {
  std::exception_ptr error;
};

}  // namespace

// Takes from one answer the pieces that a thread has to fetch, and passes over the others.
class Download::Transfer final : public Receiver {
 public:
  Transfer(Download& download, Pieces& pieces, bool& is_alone, Worker& worker)
      : download_(download), pieces_(pieces), is_alone_(is_alone), worker_(worker) {
    worker_.buffer.clear();
  }

  std::string range() const { return fmt::format("bytes={}-{}", start(), end() - 1); }

  bool begin(const Response& response) override {
    const Extent extent = Extent::of(response);
    if (extent.file_size.value_or(download_.size()) != download_.size())
      throw StaleLink("the service sends something of another size (a proxy's page?)");
    if (extent.start > start()) throw Setback("the service sends another range than was asked for");
    position_ = extent.start;
    if (response.status == 200 && !is_alone_) is_alone_ = download_.read_alone(pieces_);
    stop_ = pieces_.empty() ? 0 : end();
    return !pieces_.empty();
  }

  bool take(std::span<const uint8_t> bytes) override {
    // Hanging up would cost the connection, so it is only for an answer that goes on.
    const bool goes_on = position_ + bytes.size() > stop_;
    std::vector<uint8_t>& buffer = worker_.buffer;
    while (!bytes.empty() && !pieces_.empty()) {
      const size_t size = download_.partial_->size_of(pieces_.front());
      const bool is_wanted = position_ >= start();
      const size_t count =
          std::min<uint64_t>(bytes.size(), is_wanted ? size - buffer.size() : start() - position_);
      if (is_wanted) buffer.insert(buffer.end(), bytes.begin(), bytes.begin() + ptrdiff_t(count));
      position_ += count;
      bytes = bytes.subspan(count);
      if (buffer.size() == size) store_piece();
    }
    return !goes_on;
  }

  bool has_gained() const { return has_gained_; }

 private:
  uint64_t start() const { return pieces_.front() * kPieceBytes; }
  uint64_t end() const { return std::min(download_.size(), (pieces_.back() + 1) * kPieceBytes); }

  void store_piece() {
    try {
      download_.partial_->write(pieces_.front(), worker_.buffer);
    } catch (const Error&) {
      throw CacheFault{std::current_exception()};  // NOLINT(bugprone-std-exception-baseclass)
    }
    download_.set(pieces_.front(), Piece::kDone);
    pieces_.pop_front();
    worker_.buffer.clear();
    worker_.connection.note_progress();
    has_gained_ = true;
  }

  Download& download_;
  Pieces& pieces_;
  bool& is_alone_;
  Worker& worker_;
  uint64_t position_ = 0;
  uint64_t stop_ = 0;
  bool has_gained_ = false;
};

Download::Download(Wanted wanted, DiskCache& cache, size_t connections)
    : wanted_(std::move(wanted)), cache_(cache), connections_(connections) {}

WorkState Download::work(Worker& worker) {
  Lock lock(mutex_);
  if (phase_ == Phase::kIdle && Clock::now() >= next_start_) {
    phase_ = Phase::kBusy;
    lock.unlock();
    return start(worker);
  }
  if (phase_ != Phase::kUnderWay) return WorkState::kWaiting;
  if (hashed_ == pieces_.size()) {
    phase_ = Phase::kBusy;
    lock.unlock();
    finish(worker);
    return WorkState::kDone;
  }
  if (const Pieces unchecked = take_run(Piece::kUnchecked); !unchecked.empty()) {
    lock.unlock();
    check(unchecked, worker);
  } else if (!is_hashing_ && pieces_[hashed_] == Piece::kDone) {
    is_hashing_ = true;
    lock.unlock();
    hash_next(worker);
  } else if (Pieces run = has_lone_reader_ ? Pieces() : take_run(Piece::kMissing); !run.empty()) {
    lock.unlock();
    fetch(std::move(run), worker);
  } else {
    return WorkState::kWaiting;
  }
  return WorkState::kUnfinished;
}

WorkState Download::start(Worker& worker) {
  if (wanted_.copy->find()) return WorkState::kDone;
  std::unique_ptr<DiskCache::Writer> writer = cache_.begin(wanted_.copy->name(), name());
  is_elsewhere_ = !writer;
  if (!writer) {
    const Lock lock(mutex_);
    phase_ = Phase::kIdle;
    next_start_ = Clock::now() + kLookAgain;
    return WorkState::kWaiting;
  }
  partial_.emplace(std::move(writer), size());
  if (size() > 0)
    ask_service([&] { checksum_ = link(worker.connection)->checksum; }, worker.connection);
  if (checksum_) hasher_ = Hasher::make(checksum_->kind, size());

  const Lock lock(mutex_);
  for (size_t piece = 0; piece < partial_->pieces(); ++piece)
    pieces_.push_back(partial_->is_recorded(piece) ? Piece::kUnchecked : Piece::kMissing);
  // Even runs in whole rounds, so that all connections end together. The last piece may be tiny.
  unplanned_pieces_ = std::ranges::count(pieces_, Piece::kMissing);
  const size_t whole_pieces = std::max<size_t>(unplanned_pieces_, 2) - 1;
  unplanned_runs_ = connections_ * divide_up(whole_pieces, connections_ * kLongestRun);
  phase_ = Phase::kUnderWay;
  return WorkState::kUnfinished;
}

void Download::check(const Pieces& pieces, Worker& worker) {
  for (const size_t piece : pieces)
    set(piece, partial_->is_intact(piece, worker.buffer) ? Piece::kDone : Piece::kMissing);
}

// The thread keeps its pieces while it waits to try again, or idle ones would not let it wait.
void Download::fetch(Pieces pieces, Worker& worker) {
  bool is_alone = false;
  const auto attempt = [&] {
    while (!pieces.empty()) {
      const std::shared_ptr<const Link> used = link(worker.connection);
      Transfer transfer(*this, pieces, is_alone, worker);
      try {
        wanted_.service->read(wanted_.file, *used, transfer.range(), worker.connection, transfer);
      } catch (const StaleLink&) {
        const std::lock_guard lock(link_mutex_);
        if (link_ == used) link_.reset();
        throw;
      }
      if (!pieces.empty() && !transfer.has_gained())
        throw Setback("the service sends less than was asked for");
    }
  };
  ask_service(attempt, worker.connection);
  const Lock lock(mutex_);
  if (is_alone) has_lone_reader_ = false;
}

// The pieces are read back, from the kernel's cache, since they come in another order.
void Download::hash_next(Worker& worker) {
  Lock lock(mutex_);
  const size_t limit = hasher_ ? std::min(pieces_.size(), hashed_ + kLongestRun) : pieces_.size();
  size_t piece = hashed_;
  for (; piece < limit && pieces_[piece] == Piece::kDone; ++piece) {
    if (!hasher_) continue;
    lock.unlock();
    partial_->read(piece, worker.buffer);
    hasher_->add(worker.buffer);
    lock.lock();
  }
  hashed_ = piece;
  is_hashing_ = false;
}

void Download::finish(Worker& worker) {
  ask_service([&] { wanted_.service->confirm(wanted_.file, worker.connection); },
              worker.connection);
  if (const std::string found = hasher_ ? hasher_->finish() : "";
      hasher_ && found != checksum_->hex) {
    partial_->discard();
    fail(ErrorKind::kIo,
         "{}: what was fetched has the {} {}, and the service says {}; nothing of it is kept",
         name(), checksum_->name(), found, checksum_->hex);
  }
  wanted_.copy->hold(partial_->commit());
}

// One thread asks for a new link, and the others use it: the Hub counts each such request.
std::shared_ptr<const Link> Download::link(Connection& connection) {
  const std::lock_guard lock(link_mutex_);
  if (!link_) link_ = std::make_shared<Link>(wanted_.service->locate(wanted_.file, connection));
  return link_;
}

void Download::ask_service(const std::function<void()>& attempt, Connection& connection) {
  try {
    connection.persist(attempt);
  } catch (const CacheFault& fault) {
    std::rethrow_exception(fault.error);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kMismatch) partial_->discard();
    throw Error(error.kind(), name() + ": " + error.what());
  }
}

Download::Pieces Download::take_run(Piece state) {
  const size_t length = std::clamp(unplanned_pieces_ / std::max<size_t>(unplanned_runs_, 1),
                                   kShortestRun, kLongestRun + 1);
  Pieces run;
  auto piece = std::find(pieces_.begin() + ptrdiff_t(hashed_), pieces_.end(), state);
  for (; piece != pieces_.end() && *piece == state && run.size() < length; ++piece) {
    *piece = Piece::kTaken;
    run.push_back(piece - pieces_.begin());
  }
  if (state == Piece::kMissing) {
    unplanned_pieces_ -= std::min(unplanned_pieces_, run.size());
    // A gap that an earlier fetch left is soon filled, and its connection is free for a whole run.
    if (run.size() == length && unplanned_runs_ > 0) --unplanned_runs_;
  }
  return run;
}

void Download::set(size_t piece, Piece state) {
  if (state == Piece::kDone) bytes_done_ += partial_->size_of(piece);
  const Lock lock(mutex_);
  pieces_[piece] = state;
}

// For a thread that is sent the whole file. The first such takes all that is missing, and the
// others give their pieces back. Those are at the front, so fetching them afterwards is short.
bool Download::read_alone(Pieces& pieces) {
  const Lock lock(mutex_);
  for (const size_t piece : std::exchange(pieces, {})) pieces_[piece] = Piece::kMissing;
  if (std::exchange(has_lone_reader_, true)) return false;
  for (size_t piece = 0; piece < pieces_.size(); ++piece) {
    if (pieces_[piece] != Piece::kMissing) continue;
    pieces_[piece] = Piece::kTaken;
    pieces.push_back(piece);
  }
  return true;
}

}  // namespace sparsefeed::remote
