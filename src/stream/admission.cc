#include "stream/admission.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/arithmetic.h"
#include "base/error.h"

namespace sparsefeed::stream {
namespace {

constexpr size_t kMostHoldersNamed = 3;

uint64_t mebibytes(uint64_t bytes) { return divide_up(bytes, uint64_t{1} << 20); }

}  // namespace

Admission::Reservation::Reservation(Admission& admission, const Account& account,
                                    const std::string& key)
    : admission_(admission), account_(account), sharers_(admission.by_key_.try_emplace(key).first) {
  sharers_->second.push_back(this);
}

Admission::Reservation::~Reservation() {
  resize({});
  sharers_->second.remove(this);
  if (sharers_->second.empty()) admission_.by_key_.erase(sharers_);
}

bool Admission::Reservation::resize(Size size) {
  const Sharers& sharers = sharers_->second;
  const uint64_t others = admission_.reserved_ - shared_bytes(sharers) - size_.own;
  const Size before = std::exchange(size_, size);
  if (const uint64_t sum = others + shared_bytes(sharers) + size.own; sum <= admission_.budget_) {
    admission_.reserved_ = sum;
    granted_ = size;
    return true;
  }
  size_ = before;
  if (!account_.has_been_idle) return false;
  // A job's ranks go on together, and one stream may always overdraw, however large it is.
  const bool is_free = overdraft_of(sharers) > 0 || admission_.overdraft() == 0;
  const Size granted_before = std::exchange(granted_, size);
  if (is_free || admission_.overdraft() <= admission_.budget_ / 2) return true;
  granted_ = granted_before;
  return false;
}

Admission::Ticket Admission::admit(const Account& account, const std::string& order, Size size) {
  return reserve(account, order, size, "this stream",
                 "use smaller batches or windows (defer_skipped enlarges those), ");
}

Admission::Ticket Admission::admit_shared(const Account& account, const std::string& key,
                                          uint64_t bytes, std::string_view subject) {
  return reserve(account, key, {.shared = bytes}, subject, "");
}

std::map<const Account*, uint64_t> Admission::reserved_by_account() const {
  std::map<const Account*, uint64_t> parts;
  for (const auto& [key, sharers] : by_key_) {
    double asked = 0;
    for (const Reservation* each : sharers) asked += static_cast<double>(each->size_.shared);
    const double part = static_cast<double>(shared_bytes(sharers)) / std::max(asked, 1.0);
    for (const Reservation* each : sharers) {
      parts[&each->account_] +=
          each->size_.own + static_cast<uint64_t>(part * static_cast<double>(each->size_.shared));
    }
  }
  return parts;
}

uint64_t Admission::shared_bytes(const Sharers& sharers, Size Reservation::* size) {
  uint64_t largest = 0;
  for (const Reservation* each : sharers) largest = std::max(largest, (each->*size).shared);
  return largest;
}

uint64_t Admission::overdraft_of(const Sharers& sharers) {
  uint64_t granted = shared_bytes(sharers, &Reservation::granted_);
  uint64_t reserved = shared_bytes(sharers);
  for (const Reservation* each : sharers) {
    granted += each->granted_.own;
    reserved += each->size_.own;
  }
  return granted - std::min(granted, reserved);
}

uint64_t Admission::overdraft() const {
  uint64_t sum = 0;
  for (const auto& [key, sharers] : by_key_) sum += overdraft_of(sharers);
  return sum;
}

Admission::Ticket Admission::reserve(const Account& account, const std::string& key, Size size,
                                     std::string_view subject, std::string_view advice) {
  auto ticket = std::make_unique<Reservation>(*this, account, key);
  if (ticket->resize(size)) return ticket;
  const uint64_t already = shared_bytes(ticket->sharers_->second);
  fail(ErrorKind::kLimit,
       "{} needs {} MiB of the server's memory budget of {} MiB, and open streams have "
       "reserved {} MiB{}; close some, {}or raise --memory",
       subject, mebibytes(size.own + (std::max(size.shared, already) - already)),
       mebibytes(budget_), mebibytes(reserved_), largest_holders(account), advice);
}

// Such as " (alice 1500, bob 67)", or nothing if all is the asking user's own.
std::string Admission::largest_holders(const Account& asking) const {
  std::map<std::string, uint64_t> by_user;
  for (const auto& [account, bytes] : reserved_by_account()) {
    if (bytes > 0) by_user[account->user] += bytes;
  }
  if (by_user.size() == by_user.count(asking.user)) return "";
  std::vector<std::pair<std::string, uint64_t>> holders(by_user.begin(), by_user.end());
  std::ranges::stable_sort(holders, std::greater(), [](const auto& each) { return each.second; });
  holders.resize(std::min(holders.size(), kMostHoldersNamed));
  std::string text;
  for (const auto& [user, bytes] : holders)
    text += fmt::format("{}{} {}", text.empty() ? " (" : ", ", user, mebibytes(bytes));
  return text + ")";
}

}  // namespace sparsefeed::stream
