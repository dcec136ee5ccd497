#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"

namespace sparsefeed {

// What a handler returns to pass a call down the chain.
struct Declined {
  std::string reason;
};

template <class Signature, class Function>
class Dispatcher;

// Chooses among implementations of one operation: file formats, kernels per CPU level, read paths.
//
// A call names a signature, and goes to the handlers that match it, most specific first. Each may
// answer, decline, or call the next one itself. A call takes a lock, so dispatch per block and
// never per position. Thread-safe; a call in flight keeps the chain that it started with.
template <class Signature, class Result, class... Args>
class Dispatcher<Signature, Result(Args...)> {
 public:
  class Next;
  using Outcome = std::variant<Result, Declined>;

  struct Handler {
    std::string name;
    int specificity = 0;
    std::function<bool(const Signature&)> matches;
    std::function<Outcome(const Next&, Args...)> run;
  };

  struct Registered {
    std::shared_ptr<const Handler> handler;
    bool enabled;
  };

  using Chain = std::vector<std::shared_ptr<const Handler>>;

  // The rest of a chain, as a function.
  class Next {
   public:
    Result operator()(Args... args) const {
      std::string tried;
      for (size_t i = 0; i < handlers_.size(); ++i) {
        Outcome outcome = handlers_[i]->run(Next(owner_, handlers_.subspan(i + 1)), args...);
        if (auto* result = std::get_if<Result>(&outcome)) return std::move(*result);
        tried += fmt::format("{}{} ({})", tried.empty() ? "" : ", ", handlers_[i]->name,
                             std::get<Declined>(outcome).reason);
      }
      fail(owner_.exhausted_, "cannot {}: {}", owner_.operation_,
           tried.empty() ? "no handler is enabled" : "tried " + tried);
    }

   private:
    friend class Dispatcher;
    Next(const Dispatcher& owner, std::span<const typename Chain::value_type> handlers)
        : owner_(owner), handlers_(handlers) {}

    const Dispatcher& owner_;
    std::span<const typename Chain::value_type> handlers_;
  };

  // When no handler takes a call, the error has kind `exhausted` and says "cannot `operation`".
  Dispatcher(std::string operation, ErrorKind exhausted, std::vector<Handler> handlers = {})
      : operation_(std::move(operation)), exhausted_(exhausted) {
    for (Handler& handler : handlers) add(std::move(handler));
  }

  // Among equally specific handlers, the one added first comes first.
  void add(Handler handler) {
    const std::lock_guard lock(mutex_);
    const auto place = std::ranges::find_if(registered_, [&](const Registered& other) {
      return other.handler->specificity < handler.specificity;
    });
    registered_.insert(place, {std::make_shared<const Handler>(std::move(handler)), true});
    chains_.clear();
  }

  void set_enabled(std::string_view name, bool enabled) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        registered_, [&](const Registered& entry) { return entry.handler->name == name; });
    if (found == registered_.end()) {
      fail(ErrorKind::kNotFound, "no handler named {} can {}", quote(name), operation_);
    }
    found->enabled = enabled;
    chains_.clear();
  }

  // The enabled handlers that match, in the order in which they are tried. It is cached per
  // signature, so signatures must come from a small set and never straight from a request.
  std::shared_ptr<const Chain> lookup(const Signature& signature) const {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const Chain>& cached = chains_[signature];
    if (!cached) {
      auto chain = std::make_shared<Chain>();
      for (const auto& [handler, enabled] : registered_) {
        if (enabled && handler->matches(signature)) chain->push_back(handler);
      }
      cached = std::move(chain);
    }
    return cached;
  }

  Result operator()(const Signature& signature, Args... args) const {
    const std::shared_ptr<const Chain> chain = lookup(signature);
    return Next(*this, *chain)(args...);
  }

  const std::string& operation() const { return operation_; }

  // Every handler, enabled or not, in the order in which they are tried.
  std::vector<Registered> registered() const {
    const std::lock_guard lock(mutex_);
    return registered_;
  }

 private:
  const std::string operation_;
  const ErrorKind exhausted_;
  mutable std::mutex mutex_;  // guards the two below
  std::vector<Registered> registered_;
  mutable std::map<Signature, std::shared_ptr<const Chain>> chains_;
};

}  // namespace sparsefeed
