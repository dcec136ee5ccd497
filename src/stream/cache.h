#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "stream/order.h"
#include "stream/scheduler.h"

namespace sparsefeed::stream {

// Windows and batches, each computed once however many streams ask, under one memory budget.
// It belongs to the control queue.
//
// Products form series, such as the windows of one order, along which followers move forward. That
// tells what is worth keeping, and so in what order to let go:
//
//   1. passed: behind every follower. A little is kept, for one that is about to open.
//   2. spare: passed but lasting. All of it is kept while there is room.
//   3. ahead: a slower or idle follower will get there.
//   4. asked for: in a follower's look-ahead. Only a product that is needed now displaces these.
//
// What is being computed, lent out or needed now stays. Anything let go can be computed again.
class Cache {
  struct Entry;
  struct Series;

 public:
  static constexpr uint64_t kBytesPerEntry = 4096;  // its bookkeeping, generously

  enum class Urgency {
    kAhead,  // start it if there is room
    kNow,    // make room, or wait in line for it
  };

  struct Recipe {
    uint64_t bytes = 0;  // an estimate, reserved before the job starts
    Scheduler::Priority priority = Scheduler::Priority::kWindow;
    std::function<Job()> make_job;
  };

  class Follower;

  // One stream, which may follow several series. It must outlive its followers.
  class Client {
   public:
    // `wake` is called when it is worth asking again, with the name of the file if the product is
    // stuck on one. It must not call into the cache itself.
    using Wake = std::function<void(const std::string& stalled_on)>;

    // Likewise, while a product that it has asked for is slow in the making.
    using Inform = std::function<void(const Progress&)>;

    Client(Cache& cache, std::shared_ptr<Scheduler::Share> share, Wake wake, Inform inform)
        : cache_(cache),
          share_(std::move(share)),
          wake_(std::move(wake)),
          inform_(std::move(inform)) {}
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;
    ~Client() { relax(); }

    // Removes the stream from the queue of those waiting for memory, and drops its needs.
    void relax();

   private:
    friend class Cache;

    Cache& cache_;
    std::shared_ptr<Scheduler::Share> share_;
    Wake wake_;
    Inform inform_;
    std::vector<Follower*> followers_;
    uint64_t turn_ = 0;  // lower is earlier; 0 while it needs nothing
  };

  // One client's place in one series.
  class Follower {
   public:
    // A series without a name is the follower's own, and nothing that it has passed is kept.
    Follower(Client& client, const std::string& series, Cursor position);
    Follower(const Follower&) = delete;
    Follower& operator=(const Follower&) = delete;
    ~Follower();

    // Whether the product is there or being computed, by anyone.
    bool has(Cursor place) const;

    // Sees to it that the product gets computed. False if there is no room for it yet.
    bool request(Cursor place, Urgency urgency, const Recipe& recipe);

    // Marks a product that `has` found as asked for. True once its job has ended, well or not.
    bool claim(Cursor place, Urgency urgency);

    // Lends out a finished product, or throws what its job threw. Any thread may let it go.
    template <class T>
    std::shared_ptr<const T> borrow(Cursor place) {
      return std::static_pointer_cast<const T>(cache_.lend(series_->entries.at(place)));
    }

    // As `borrow`, but the cache may let go of the product, so whoever keeps it must count it.
    std::shared_ptr<const Product> take(Cursor place) const;

    // Ends the holds on all that the follower asked for as needed now.
    void relax();

    // Promises that the follower will not ask for anything before `position` again.
    void move_to(Cursor position);

    // What an idle follower has asked for counts as merely ahead. It must not ask while idle.
    void set_idle(bool idle);

   private:
    friend class Cache;

    Cache& cache_;
    Client& client_;
    Series* series_;
    Cursor position_;
    Cursor reach_;  // the farthest that it has asked for
    bool is_idle_ = false;
    std::map<Cursor, Entry*> needed_;
  };

  Cache(Scheduler& scheduler, uint64_t budget);

  uint64_t bytes() const { return bytes_; }
  uint64_t bytes_in_use() const {
    return bytes_ - shelves_[kPassed].bytes - shelves_[kSpare].bytes;
  }

 private:
  enum Worth { kPassed, kSpare, kAhead, kAskedFor, kHeld };

  struct Entry {
    Series* series = nullptr;
    Cursor place;
    uint64_t bytes = 0;
    bool finished = false;
    std::string stalled_on;
    Scheduler::Outcome outcome;
    int holds = 0;  // loans, and followers that need it now
    Worth worth = kHeld;
    std::list<Entry*>::iterator shelf_place;
  };

  struct Series {
    std::string name;
    std::map<Cursor, Entry> entries;
    std::vector<Follower*> followers;
    uint64_t largest = 0;  // entry so far, in bytes
  };

  // Entries of one worth, least recently used first.
  struct Shelf {
    std::list<Entry*> entries;
    uint64_t bytes = 0;
  };

  Series& find_series(const std::string& name);
  void forget_if_empty(Series& series);
  bool make_room(Client& client, uint64_t bytes, Urgency urgency);
  void start(Follower& follower, Cursor place, const Recipe& recipe, uint64_t bytes);
  void write_off(Entry& entry, const std::string& file);
  static void wake_followers(const Entry& entry);
  void finish(Entry& entry, Scheduler::Outcome outcome);
  std::shared_ptr<const Product> lend(Entry& entry);

  static Worth worth_to_followers(const Entry& entry);
  void reshelve(Entry& entry);
  void reshelve(Series& series, Cursor from, Cursor until);
  void shelve(Entry& entry, Worth worth);
  void erase(Entry& entry);
  void evict(uint64_t down_to, Worth up_to);
  void settle();
  void leave_line(const Client& client);
  void drop_needs(Follower& follower);

  Scheduler& scheduler_;
  const uint64_t budget_;
  uint64_t bytes_ = 0;
  size_t computing_ = 0;
  std::multimap<std::string, Series> series_;  // only unnamed ones share a name
  std::array<Shelf, kHeld> shelves_;
  std::map<uint64_t, Client*> line_;  // waiting for room, by turn
  uint64_t last_turn_ = 0;
  size_t needs_ = 0;  // of all followers
};

}  // namespace sparsefeed::stream
