#include "state.h"

#include <array>
#include <cinttypes>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "sparsefeed/client.h"

namespace sparsefeed::client::detail {
namespace {

using nlohmann::json;

constexpr int kVersion = 2;

uint64_t to_count(const json& value) {
  if (!value.is_number_unsigned()) throw std::invalid_argument(value.dump() + " is not a count");
  return value.get<uint64_t>();
}

uint64_t to_id(const std::string& digits) {
  size_t used = 0;
  const uint64_t id = std::stoull(digits, &used, 16);
  if (used != digits.size()) throw std::invalid_argument(digits + " is not a file's id");
  return id;
}

}  // namespace

std::string save_state(const v1::Reading& reading, std::optional<uint64_t> limit) {
  json state = {{"version", kVersion},
                {"order_version", reading.resume().order_version()},
                {"window", reading.start().window()},
                {"offset", reading.start().offset()}};
  for (const auto& setting : reading.resume().settings())
    state["settings"][setting.first] = setting.second;
  for (const v1::Identity::Files& source : reading.resume().sources()) {
    json ids = json::array();
    for (const uint64_t id : source.ids()) {
      std::array<char, 17> digits{};
      std::snprintf(digits.data(), digits.size(), "%016" PRIx64, id);
      ids.push_back(digits.data());
    }
    state["files"].push_back(std::move(ids));
    state["names"].push_back(std::vector(source.names().begin(), source.names().end()));
  }
  if (limit) state["counted"] = *limit - reading.limit();
  return state.dump();
}

uint64_t restore_state(const std::string& state, v1::Reading& reading) try {
  const json saved = json::parse(state);
  const int version = saved.at("version").get<int>();
  if (version < 1 || version > kVersion) {
    throw Error(Error::Code::kMismatch, "cannot resume: the state has version " +
                                            saved.at("version").dump() +
                                            ", which this client does not know; upgrade it");
  }
  v1::Identity& identity = *reading.mutable_resume();
  identity.set_order_version(saved.at("order_version").get<uint32_t>());
  for (const auto& setting : saved.at("settings").items()) {
    (*identity.mutable_settings())[setting.key()] = setting.value().get<std::string>();
  }
  for (const json& ids : saved.at("files")) {
    v1::Identity::Files& source = *identity.add_sources();
    for (const json& id : ids) source.add_ids(to_id(id.get<std::string>()));
    if (version == 1) continue;
    for (const json& name : saved.at("names").at(identity.sources_size() - 1))
      source.add_names(name.get<std::string>());
  }
  reading.mutable_start()->set_window(to_count(saved.at("window")));
  reading.mutable_start()->set_offset(to_count(saved.at("offset")));
  return to_count(saved.value("counted", json(0U)));
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw Error(Error::Code::kInvalidArgument,
              std::string("resume is not a stream's state: ") + error.what());
}

}  // namespace sparsefeed::client::detail
