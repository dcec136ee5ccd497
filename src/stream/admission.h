#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "stream/account.h"

namespace sparsefeed::stream {

// Lets a stream in only if every open one could have its least working memory at the same time.
//
// A stream that has been idle may find its room taken. A stream seldom needs all of that memory at
// once, so such streams may *overdraw* the budget by half. That keeps no other call out.
//
// It belongs to the control queue.
class Admission {
 public:
  struct Size {
    uint64_t shared = 0;  // of the reservations with one key, only the largest counts
    uint64_t own = 0;

    bool operator==(const Size&) const = default;
  };

  // Gives its bytes back when it is destroyed. The account must outlive it.
  class Reservation {
   public:
    Reservation(Admission& admission, const Account& account, const std::string& key);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

    // False, and nothing changes, if there is no room. Call it again to end an overdraft.
    bool resize(Size size);

    bool is_overdrawn() const { return size_ != granted_; }

   private:
    friend class Admission;

    Admission& admission_;
    const Account& account_;
    std::map<std::string, std::list<const Reservation*>>::iterator sharers_;
    Size size_;     // within the budget
    Size granted_;  // with the overdraft
  };

  using Ticket = std::unique_ptr<Reservation>;

  explicit Admission(uint64_t budget) : budget_(budget) {}

  // For a stream of this order. Throws an Error that gives the sums.
  Ticket admit(const Account& account, const std::string& order, Size size);
  // For something that all with that key share, and that smaller batches would not shrink.
  Ticket admit_shared(const Account& account, const std::string& key, uint64_t bytes,
                      std::string_view subject);

  uint64_t reserved() const { return reserved_; }
  // Shared bytes are divided among their sharers, so that the parts add up to the whole.
  std::map<const Account*, uint64_t> reserved_by_account() const;

 private:
  using Sharers = std::list<const Reservation*>;

  static uint64_t shared_bytes(const Sharers& sharers,
                               Size Reservation::* size = &Reservation::size_);
  static uint64_t overdraft_of(const Sharers& sharers);
  uint64_t overdraft() const;

  Ticket reserve(const Account& account, const std::string& key, Size size,
                 std::string_view subject, std::string_view advice);
  std::string largest_holders(const Account& asking) const;

  uint64_t budget_;
  uint64_t reserved_ = 0;
  std::map<std::string, Sharers> by_key_;
};

}  // namespace sparsefeed::stream
