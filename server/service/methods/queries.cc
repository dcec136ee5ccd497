#include "server/service/methods/queries.h"

#include "base/listed_chain.h"
#include "expression/expression.h"
#include "server/service/methods/parsing.h"
#include "server/service/methods/position_messages.h"
#include "sparsefeed/v1/service.pb.h"

namespace sparsefeed::server {
namespace {

void describe(const Dataset& dataset, v1::Dataset& message) {
  message.set_description(dataset.description);
  for (const stream::Source& source : dataset.sources.list) {
    v1::Source& out = *message.add_sources();
    out.mutable_patterns()->Add(source.patterns.begin(), source.patterns.end());
    out.set_weight(source.weight);
    out.mutable_last()->Add(source.last.begin(), source.last.end());
  }
  for (const auto& [filter, keep] : dataset.sources.rules) {
    v1::SourceRules& out = *message.add_source_rules();
    if (filter) set_fields(*filter, *out.mutable_filter());
    if (keep) out.set_keep(keep->source().text);
  }
  if (dataset.split_by_game) message.set_split_by(v1::SPLIT_BY_GAME);
  message.mutable_part()->set_name(dataset.part);
  message.mutable_part()->mutable_split()->Add(dataset.split.begin(), dataset.split.end());
  for (const auto& [pattern, interpretation] : dataset.sources.interpretations)
    (*message.mutable_interpretations())[pattern] = to_message(interpretation);
  if (dataset.filter) set_fields(*dataset.filter, *message.mutable_filter());
  if (dataset.own.keep) message.set_keep(dataset.own.keep->source().text);
  if (const auto& balance = dataset.own.balance) {
    message.mutable_balance()->mutable_target()->Add(balance->target.begin(),
                                                     balance->target.end());
    message.mutable_balance()->set_factor(balance->factor);
  }
}

std::string kernel_list() {
  v1::KernelList list;
  for (const ChainState& state : ListedChain::all()) {
    v1::KernelList::Chain& chain = *list.add_chains();
    chain.set_name(state.name);
    chain.set_operation(state.operation);
    for (const auto& [name, enabled, usable, required] : state.handlers) {
      v1::KernelList::Handler& handler = *chain.add_handlers();
      handler.set_name(name);
      handler.set_enabled(enabled);
      handler.set_usable(usable);
      handler.set_required(required);
    }
  }
  return list.SerializeAsString();
}

}  // namespace

void list_datasets(const std::string& request, const CallContext& call, const Reply& reply) {
  v1::ListDatasetsRequest wanted;
  parse_request(request, wanted);
  v1::DatasetList list;
  const auto current = call.daemon.current();
  for (const auto& [name, dataset] : current->datasets) {
    v1::Dataset& message = *list.add_datasets();
    message.set_name(name);
    describe(dataset, message);
  }
  reply(list.SerializeAsString());
}

void list_kernels(const std::string& request, const CallContext& /*call*/, const Reply& reply) {
  v1::ListKernelsRequest wanted;
  parse_request(request, wanted);
  reply(kernel_list());
}

void switch_kernel(const std::string& request, const CallContext& call, const Reply& reply) {
  v1::SwitchKernelRequest wanted;
  parse_request(request, wanted);
  ListedChain::set_enabled(wanted.chain(), wanted.handler(), wanted.enabled());
  log::warn(call.subject(), "an admin has {} the handler {} of {}",
            wanted.enabled() ? "enabled" : "disabled", wanted.handler(), wanted.chain());
  reply(kernel_list());
}

}  // namespace sparsefeed::server
