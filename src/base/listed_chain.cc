#include "base/listed_chain.h"

namespace sparsefeed {
namespace {

template <class Named>
auto find_named(const std::vector<Named>& items, std::string_view name, std::string_view what) {
  const auto found = std::ranges::find(items, name, &Named::name);
  if (found != items.end()) return *found;
  std::string names;
  for (const Named& item : items) names += (names.empty() ? "" : ", ") + item.name;
  fail(ErrorKind::kNotFound, "there is no {} named {}, only {}", what, quote(name), names);
}

}  // namespace

ChainState ListedChain::state() const {
  ChainState state = state_();
  state.name = name_;
  for (ChainState::Handler& handler : state.handlers)
    handler.required = switching_ == kFixed || &handler == &state.handlers.back();
  return state;
}

std::vector<ChainState> ListedChain::all() {
  std::vector<ChainState> chains;
  for (const ListedChain* listed = latest_; listed != nullptr; listed = listed->earlier_)
    chains.push_back(listed->state());
  std::ranges::sort(chains, {}, &ChainState::name);
  return chains;
}

void ListedChain::set_enabled(std::string_view chain, std::string_view handler, bool enabled) {
  const ChainState state = find_named(all(), chain, "chain");
  if (find_named(state.handlers, handler, "handler").required && !enabled) {
    fail(ErrorKind::kMismatch, "{} cannot be disabled: without it the server could not always {}",
         handler, state.operation);
  }
  for (const ListedChain* listed = latest_; listed != nullptr; listed = listed->earlier_) {
    if (listed->name_ == chain) listed->set_enabled_(handler, enabled);
  }
}

}  // namespace sparsefeed
