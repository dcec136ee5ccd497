#include "stream/stream.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace sparsefeed::stream {
namespace {

using Urgency = Cache::Urgency;

// Every worker may be decoding for a fifth of a second, and the batches in hand must last that
// long.
constexpr uint64_t kBytesAhead = uint64_t{48} << 20;
constexpr uint64_t kMostBatchesAhead = 32;
constexpr size_t kMostRememberedDamage = 10'000;

// Such a stream holds no more than it must, though a spare window would even out the workers' load.
bool has_large_windows(const Order& order) { return order.outline().bytes > uint64_t{256} << 20; }

// Moves `newest` up to `place`, and says whether it had to.
template <class Place>
bool advance(std::optional<Place>& newest, Place place) {
  if (newest && place <= *newest) return false;
  newest = place;
  return true;
}

NamedArray repeat_marks(const PlannedBatch& batch) {
  Array marks = Array::of<uint8_t>({batch.items()});
  std::ranges::fill(marks.bytes(), 0);
  if (batch.ends_with_repeat) marks.bytes().back() = 1;
  return {"_repeated", std::move(marks)};
}

// The job then keeps its order alive.
Job holding(std::shared_ptr<const Order> order, Job job) {
  job.finish = [order = std::move(order), finish = std::move(job.finish)] { return finish(); };
  return job;
}

}  // namespace

Stream::Stream(Commons commons, Spec spec, Listener listener, std::shared_ptr<Account> account)
    : commons_(commons),
      spec_(std::move(spec)),
      listener_(std::move(listener)),
      account_(std::move(account)) {}

void Stream::open() {
  client_.emplace(
      commons_.cache, Scheduler::make_share(account_),
      [this](const std::string& stalled_on) {
        stalled_on.empty() ? wake() : note_stall(stalled_on);
      },
      [this](const Progress& progress) {
        if (order_) return;
        progress_ = progress;
        wake();
      });
  pump();
}

// True once `spec_` is the final one.
bool Stream::meet_prerequisite() {
  if (!spec_.prerequisite) return true;
  const Prerequisite& wanted = *spec_.prerequisite;
  const std::string series = "prerequisite " + wanted.key;
  if (!prerequisites_) {
    prerequisites_ = std::make_unique<Cache::Follower>(*client_, series, Cursor());
    prerequisite_ticket_ =
        commons_.admission.admit_shared(*account_, series, wanted.bytes, wanted.subject);
  }
  if (!prerequisites_->has({}) || !prerequisites_->claim({}, Urgency::kNow)) {
    if (!scratch_ticket_) {
      scratch_ticket_ = commons_.admission.admit_shared(
          *account_, "making " + series, wanted.scratch_bytes, "unpacking " + wanted.subject);
    }
    prerequisites_->request({}, Urgency::kNow,
                            {.bytes = wanted.bytes + wanted.scratch_bytes,
                             .make_job = [&] { return Job{.finish = wanted.make}; }});
    return false;
  }
  prerequisite_ = prerequisites_->borrow<Product>({});
  scratch_ticket_.reset();
  client_->relax();
  spec_ = wanted.then(*prerequisite_);
  return true;
}

void Stream::start_opening() {
  if (spec_.reading.order_key.empty()) {
    opener_.emplace(*client_, commons_.admission, *account_, std::exchange(spec_.open, nullptr)(),
                    spec_.shared);
  } else {
    opener_.emplace(*client_, commons_.admission, *account_, spec_.reading.order_key);
  }
}

void Stream::note_stall(const std::string& file) {
  if (!reported_.emplace(file, UINT64_MAX).second) return;
  stalled_on_ = file;
  wake();
}

void Stream::request_event() {
  event_requested_ = true;
  account_->was_read = true;
  if (is_idle_) set_idle(false);
  account_->is_idle.store(false, std::memory_order_relaxed);
  pump();
}

bool Stream::is_awaited() const {
  const bool only_holds =
      spec_.reading.hold_window && order_ && planner_->frontier() != spec_.reading.start.window;
  return event_requested_ && !only_holds;
}

void Stream::set_idle(bool idle) {
  account_->is_idle.store(idle, std::memory_order_relaxed);
  account_->has_been_idle = account_->has_been_idle || idle;
  if (!order_ || (idle == is_idle_ && !ticket_->is_overdrawn())) return;
  if (!ticket_->resize(idle ? idle_size_ : working_size_) && !idle) {
    if (std::exchange(lacks_room_, true)) return;
    queue_.emplace_front(event::Warning{
        "while this stream was not being read, others have taken the server's memory; it goes on "
        "when one of them ends. `sparsefeed status` lists them"});
    return wake();
  }
  lacks_room_ = false;
  if (std::exchange(is_idle_, idle) == idle) return;
  batches_->set_idle(idle);
  windows_->set_idle(idle);
  wake();
}

void Stream::abort(std::exception_ptr error) {
  release();
  std::erase_if(queue_,
                [](const auto& item) { return std::holds_alternative<PlannedBatch>(item); });
  queue_.emplace_back(event::Ended{std::move(error)});
  // A clean end may have been queued behind the batches that were just dropped.
  if (std::exchange(end_queued_, true) && queue_.size() > 1) queue_.erase(queue_.end() - 2);
  wake();
}

std::optional<Job> Stream::survey_job(const std::string& key) const {
  if (!order_ || key_ != key) return std::nullopt;
  std::optional<Job> job = order_->survey_job(planner_->cursor().window);
  return job ? std::optional(holding(order_, std::move(*job))) : std::nullopt;
}

std::unique_ptr<Cache::Follower> Stream::follow(const std::string& series, Cursor position) {
  return std::make_unique<Cache::Follower>(*client_, spec_.shared ? series : "", position);
}

void Stream::wake() {
  if (std::exchange(pump_posted_, true)) return;
  commons_.scheduler.post([weak = weak_from_this()] {
    if (const auto self = weak.lock()) {
      self->pump_posted_ = false;
      self->pump();
    }
  });
}

void Stream::pump() {
  if (!stalled_on_.empty()) {
    queue_.emplace_front(event::Warning{
        std::exchange(stalled_on_, {}) +
        ": the filesystem does not answer (a hung mount?); the stream waits for it"});
  }
  try {
    if (client_ && !opener_ && meet_prerequisite()) start_opening();
    if (opener_ && !order_) {
      if (std::shared_ptr<const Order> order = opener_->advance()) {
        begin(std::move(order));
      } else if (progress_ && queue_.empty() && event_requested_) {
        queue_.emplace_back(event::Progressed{*std::exchange(progress_, std::nullopt)});
      }
    }
    if (order_ && !is_idle_) plan();
    deliver();
    if (order_ && !is_idle_) look_ahead();
  } catch (...) {
    abort(std::current_exception());
  }
}

void Stream::begin(std::shared_ptr<const Order> order) {
  if (!spec_.encoder->accepts(*order))
    fail(ErrorKind::kInvalidArgument, "the order_key is that of another kind of stream");
  Opening& opening = opener_->opening();
  key_ = opening.key;
  const Order::Outline& outline = order->outline();
  const Batching& batching = spec_.reading.batching;
  Cursor start = spec_.reading.start;
  // A stage that began within a window leaves out the rest of it.
  if (start.offset > 0 && start.window + 1 == outline.first_window)
    start = {outline.first_window, 0};
  if (start.window < outline.first_window && spec_.reading.batch_limit != 0) {
    fail(ErrorKind::kMismatch, "cannot resume: this stage begins at window {}, not {}",
         outline.first_window, start.window);
  }
  planner_.emplace(batching, start, outline.windows);

  const uint64_t batch_bytes =
      std::max<uint64_t>(1, spec_.encoder->estimate(*order, batching.batch_size));
  const uint64_t windows_at_once = std::min(1 + divide_up(batching.global_size(), outline.items),
                                            outline.windows.value_or(UINT64_MAX));
  // One batch may be on the wire while the next is built.
  const uint64_t batches_at_once =
      outline.windows == 1 && outline.items <= batching.batch_size ? 1 : 2;
  working_size_ = {
      .shared = outline.resident_bytes + windows_at_once * (outline.bytes + Cache::kBytesPerEntry),
      .own = batches_at_once * batch_bytes};
  // A client that has stopped reading leaves a batch on the wire.
  idle_size_ = {.shared = outline.resident_bytes, .own = batch_bytes};
  ticket_ = commons_.admission.admit(*account_, key_, working_size_);
  batches_ahead_ = std::clamp<uint64_t>(
      std::max<uint64_t>(kBytesAhead / batch_bytes, commons_.workers + 1), 2, kMostBatchesAhead);

  delivered_window_ = start.window;
  windows_ = follow("windows " + key_, {start.window, 0});
  // Where a limit ends depends on where it is counted from.
  const std::string end =
      batching.limit ? fmt::format("{}+{}+{}", start.window, start.offset, *batching.limit) : "";
  const std::string series =
      fmt::format("batches {} {} {} {} {} {} {} {}", key_, batching.batch_size, batching.rank,
                  batching.world_size, static_cast<int>(batching.even),
                  batching.even == Even::kSpread && batching.drop_last, end, spec_.encoder->key());
  batches_ = follow(spec_.shared_batches ? series : "", start);
  order_ = std::move(order);
  queue_.emplace_back(event::Opened{std::move(opening.identity), outline, key_});
  for (std::string& warning : opening.warnings)
    queue_.emplace_back(event::Warning{std::move(warning)});
}

// Only what the client is waiting for may push other streams' data out.
Urgency Stream::urgency_at(size_t place_in_queue) const {
  return place_in_queue == 0 && event_requested_ ? Urgency::kNow : Urgency::kAhead;
}

void Stream::plan() {
  const auto end_with = [&](std::exception_ptr error) {
    queue_.emplace_back(event::Ended{std::move(error)});
    end_queued_ = true;
  };
  try {
    if (spec_.reading.hold_window && spec_.reading.batch_limit != 0) {
      if (!end_queued_ && planner_->frontier() == spec_.reading.start.window) {
        if (planner_->needs_window()) {
          learn_window(urgency_at(queue_.size()));
        } else {
          end_with(nullptr);
        }
      }
      return;
    }
    while (!end_queued_ && queue_.size() < batches_ahead_) {
      const bool at_limit = batches_planned_ == spec_.reading.batch_limit;
      if (!at_limit && planner_->needs_window()) {
        if (!learn_window(urgency_at(queue_.size()))) return;
      } else if (std::optional<PlannedBatch> batch = at_limit ? std::nullopt : planner_->next()) {
        queue_.emplace_back(std::move(*batch));
        ++batches_planned_;
      } else {
        end_with(nullptr);
      }
    }
  } catch (...) {
    // The batches before a failure still arrive, so where a stream fails does not depend on timing.
    end_with(std::current_exception());
  }
}

bool Stream::learn_window(Urgency urgency) {
  const uint64_t number = planner_->frontier();
  const Order::Outline& outline = order_->outline();
  if (!fetch_window(number, urgency)) {
    // A client that had to wait gets more windows made side by side, until they fill the pool.
    if (urgency == Urgency::kNow &&
        std::exchange(last_awaited_window_, number).value_or(number) != number) {
      const uint64_t spare = has_large_windows(*order_) ? 0 : 1;
      windows_ahead_ =
          std::min(2 * windows_ahead_, divide_up(commons_.workers, outline.parts) + spare);
    }
    return false;
  }
  const auto window = windows_->borrow<Window>({number, 0});
  report(window->damage);
  for (const auto& [topic, message] : window->notices) {
    if (reported_.emplace(topic, UINT64_MAX).second) queue_.emplace_back(event::Warning{message});
  }
  empty_run_ = window->size() == 0 ? empty_run_ + 1 : 0;
  if (empty_run_ >= outline.empty_run_limit)
    throw Error(ErrorKind::kMismatch, outline.empty_run_message);
  planner_->add_window(window->size());
  if (spec_.reading.hold_window) queue_.emplace_back(event::WindowReady{window->size()});
  return true;
}

void Stream::report(const std::vector<Damage>& damage) {
  for (const Damage& place : damage) {
    if (spec_.reading.on_damage == OnDamage::kError)
      throw Error(ErrorKind::kDamaged, place.message());
    if (reported_.size() >= kMostRememberedDamage) reported_.clear();
    if (reported_.emplace(place.file, place.offset).second) {
      queue_.emplace_back(event::Warning{place.message(), place});
    }
  }
}

// True once the window's job has ended.
bool Stream::fetch_window(uint64_t window, Urgency urgency) {
  const auto make_job = [&] {
    ++commons_.counters.windows_computed;
    advance(newest_window_, window);
    return holding(order_, order_->window_job(window));
  };
  if (windows_->has({window, 0}) && advance(newest_window_, window))
    ++commons_.counters.window_hits;
  return windows_->request({window, 0}, urgency,
                           {.bytes = order_->outline().bytes, .make_job = make_job}) &&
         windows_->claim({window, 0}, urgency);
}

// True if the batch is there or on its way.
bool Stream::build(const PlannedBatch& batch, Urgency urgency) {
  if (!batches_->has(batch.start)) {
    for (const Slice& slice : batch.slices) {
      if (!fetch_window(slice.window, urgency)) return false;
    }
    const auto make_job = [&] {
      std::vector<Encoder::Input> slices;
      slices.reserve(batch.slices.size());
      for (const Slice& slice : batch.slices) {
        slices.push_back({slice, windows_->borrow<Window>({slice.window, 0})});
      }
      ++commons_.counters.batches_built;
      advance(newest_batch_, batch.start);
      Arrays marks;
      if (spec_.reading.batching.even == Even::kPad) marks = {repeat_marks(batch)};
      return Job{.finish = [encoder = spec_.encoder, order = order_, slices = std::move(slices),
                            marks = std::move(marks)] {
        Arrays arrays = encoder->build(*order, slices);
        arrays.insert(arrays.end(), marks.begin(), marks.end());
        // The window that a passed batch is made of stays for long, if it is large.
        using enum Product::Retention;
        return std::make_shared<Payload>(std::move(arrays),
                                         has_large_windows(*order) ? kUntilPassed : kBrief);
      }};
    };
    if (!batches_->request(batch.start, urgency,
                           {spec_.encoder->estimate(*order_, batch.items()),
                            Scheduler::Priority::kBatch, make_job})) {
      return false;
    }
  } else if (advance(newest_batch_, batch.start)) {
    ++commons_.counters.batch_hits;
  }
  batches_->claim(batch.start, urgency);
  if (urgency == Urgency::kNow) windows_->relax();
  return true;
}

void Stream::look_ahead() {
  for (const auto& item : queue_) {
    const auto* batch = std::get_if<PlannedBatch>(&item);
    if (batch != nullptr && !build(*batch, Urgency::kAhead)) return;
  }
  // A client that asks for just a stretch plans its own look-ahead.
  if (end_queued_ || spec_.reading.batch_limit || spec_.reading.hold_window) return;
  // Large windows are counted from the one that the client is in, which the planner may have left.
  const uint64_t after_current = has_large_windows(*order_)
                                     ? delivered_window_ + 1
                                     : planner_->frontier() + (planner_->needs_window() ? 1 : 0);
  const uint64_t end =
      std::min(after_current + windows_ahead_, order_->outline().windows.value_or(UINT64_MAX));
  for (uint64_t window = planner_->frontier(); window < end; ++window) {
    fetch_window(window, Urgency::kAhead);
    if (!windows_->has({window, 0})) return;
  }
}

void Stream::deliver() {
  if (!event_requested_ || queue_.empty()) return;
  Event event;
  if (const auto* batch = std::get_if<PlannedBatch>(&queue_.front())) {
    if (is_idle_ || !build(*batch, Urgency::kNow) || !batches_->claim(batch->start, Urgency::kNow))
      return;
    event = event::Batch{batches_->borrow<Payload>(batch->start), batch->items(), batch->next,
                         batch->all_items};
    ++commons_.counters.batches_delivered;
    batches_->move_to(batch->next);
    delivered_window_ = batch->next.window;
    windows_->move_to({delivered_window_, 0});
  } else {
    event = std::move(std::get<Event>(queue_.front()));
  }
  queue_.pop_front();
  event_requested_ = false;
  if (const auto* ended = std::get_if<event::Ended>(&event)) {
    hold_order_for_next_call(ended->error != nullptr);
    release();
  } else if (order_) {
    // The client may never come back, and must hold nothing while it is away.
    client_->relax();
  }
  listener_(std::move(event));
}

// After a failure the next call must open the files anew, which may be all that it takes.
void Stream::hold_order_for_next_call(bool has_failed) {
  constexpr int kLooks = 10;
  if (has_failed) {
    commons_.held_orders.erase(key_);
  } else if (spec_.reading.batch_limit &&
             order_->retention() == Product::Retention::kBetweenCalls) {
    commons_.held_orders[key_] = {order_, kLooks};
  }
}

void Stream::release() {
  batches_.reset();
  windows_.reset();
  opener_.reset();
  prerequisites_.reset();
  client_.reset();
  order_.reset();
  spec_.encoder.reset();
  prerequisite_.reset();
  prerequisite_ticket_.reset();
  scratch_ticket_.reset();
  ticket_.reset();
}

}  // namespace sparsefeed::stream
