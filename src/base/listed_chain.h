#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/cpu.h"
#include "base/dispatcher.h"

namespace sparsefeed {

// A dispatcher as an operator sees it.
struct ChainState {
  struct Handler {
    std::string name;
    bool enabled = true;
    bool usable = true;  // on this CPU
    bool required = false;
  };

  std::string name;
  std::string operation;
  std::vector<Handler> handlers;  // in the order in which they are tried
};

// Makes a dispatcher known to `sparsefeed kernels`. Define one beside the function that holds it:
//
//   const ListedChain kListed("binpack", kernels);
//
// Any handler but the last can then be disabled, so all must give the same result. Where they do
// not, add ListedChain::kFixed.
class ListedChain {
 public:
  enum Switching { kFree, kFixed };

  template <class AnyDispatcher>
  ListedChain(const char* name, AnyDispatcher& (*get)(), Switching switching = kFree) noexcept
      : name_(name),
        switching_(switching),
        state_([get] { return state_of(get()); }),
        set_enabled_([get](std::string_view handler, bool on) { get().set_enabled(handler, on); }),
        earlier_(std::exchange(latest_, this)) {}
  ListedChain(const ListedChain&) = delete;
  ListedChain& operator=(const ListedChain&) = delete;

  // Every listed chain, sorted by name.
  static std::vector<ChainState> all();

  // Throws for a name that is not listed, and rather than disable a required handler.
  static void set_enabled(std::string_view chain, std::string_view handler, bool enabled);

 private:
  // The dispatcher's signature must be the CpuLevel or empty.
  template <class Signature, class Function>
  static ChainState state_of(const Dispatcher<Signature, Function>& dispatcher) {
    Signature here{};
    if constexpr (std::is_same_v<Signature, CpuLevel>) here = cpu_level();
    ChainState state{.operation = dispatcher.operation()};
    for (const auto& [handler, enabled] : dispatcher.registered())
      state.handlers.push_back({handler->name, enabled, handler->matches(here)});
    return state;
  }

  ChainState state() const;

  static inline const ListedChain* latest_ = nullptr;  // settled before main starts

  const char* name_;
  Switching switching_;
  std::function<ChainState()> state_;
  std::function<void(std::string_view, bool)> set_enabled_;
  const ListedChain* earlier_;
};

}  // namespace sparsefeed
