// The daemon's settings as flags of a command.
#pragma once

#include <CLI/CLI.hpp>

#include "server/settings/settings.h"

namespace sparsefeed::server {

inline CLI::Option* add_setting(CLI::App& command, const Settings::Key& key,
                                Settings::Flags& flags) {
  const auto take = [&flags, name = key.name](const std::string& text) {
    flags.values[name].push_back(text);
  };
  CLI::Option* option =
      key.type.empty() ? command.add_flag(key.flag)->description(key.help)
                       : command.add_option(key.flag)->description(key.help)->type_name(key.type);
  option->each(take)->take_all();
  if (key.repeated) option->allow_extra_args();
  return option;
}

}  // namespace sparsefeed::server
