// Runs a job of the conformance suite with the C++ client. README.md has the protocol.

#include <iostream>
#include <nlohmann/json.hpp>

#include "sparsefeed/client.h"

namespace {

namespace sf = sparsefeed::client;
using nlohmann::json;

void say(const json& line) { std::cout << line.dump() << '\n' << std::flush; }

void warn(const std::string& message) { say({{"warning", message}}); }

template <class T>
std::optional<T> given(const json& options, const char* name) {
  return options.contains(name) ? std::optional(options[name].get<T>()) : std::nullopt;
}

std::optional<sf::Filter> filter_in(const json& options) {
  if (!options.contains("filter")) return std::nullopt;
  return sf::Filter{.random_fen_skipping = given<int>(options["filter"], "random_fen_skipping")};
}

sf::Client connect(const json& job) {
  if (job.contains("roots")) return sf::Client::local({.roots = job["roots"], .on_warning = warn});
  const json& options = job["connect"];
  const auto time = [&](const char* name, double usual) {
    return std::chrono::milliseconds(static_cast<int>(1000 * options.value(name, usual)));
  };
  return sf::Client::connect(job["address"], {.reconnect_timeout = time("reconnect_timeout", 300),
                                              .keepalive = time("keepalive", 30),
                                              .on_warning = warn});
}

sf::StreamOptions to_options(const json& wanted) {
  sf::StreamOptions options{.filter = filter_in(wanted),
                            .batch_size = wanted.value("batch_size", 16384U),
                            .seed = wanted.value("seed", uint64_t{0}),
                            .cyclic = wanted.value("cyclic", true),
                            .shuffle = wanted.value("shuffle", true),
                            .part = wanted.value("part", ""),
                            .split = given<std::array<double, 3>>(wanted, "split"),
                            .stop_at_damage = wanted.value("on_damage", "") == "error",
                            .resume = wanted.contains("resume") ? wanted["resume"].dump() : "",
                            .keep = wanted.value("keep", ""),
                            .split_by_game = wanted.value("split_by", "") == "game",
                            .limit = given<uint64_t>(wanted, "limit"),
                            .adopt_changes = wanted.value("changes", "") == "adopt",
                            .defer_skipped = wanted.value("defer_skipped", false)};
  options.shuffle_window = wanted.value("shuffle_window", options.shuffle_window);
  if (const auto target = given<std::array<double, 33>>(wanted, "balance"))
    options.balance = {.target = *target};
  for (const json& source : wanted["sources"]) {
    options.sources.push_back({.patterns = {source["files"]},
                               .weight = source.value("weight", 1.0),
                               .last = source.value("last", uint64_t{0}),
                               .filter = filter_in(source),
                               .keep = source.value("keep", "")});
    if (const auto scale = given<double>(source, "score_scale"))
      options.interpretations[source["files"]] = {.score_scale = scale};
  }
  return options;
}

void run(const json& job) {
  auto stream = connect(job).positions(to_options(job["stream"]), {.boards = true});
  say({{"state", json::parse(stream.state())}});
  for (int count = 0; std::cin >> count;) {
    for (; count > 0; --count) {
      const std::optional<sf::Batch> batch = stream.next();
      if (!batch) {
        say({{"end", true}});
        return;
      }
      say({{"state", json::parse(stream.state())}, {"boards", batch->size()}});
      for (const auto bytes : {as_bytes(batch->boards), as_bytes(batch->white_to_move),
                               as_bytes(batch->score), as_bytes(batch->result)})
        std::cout.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
      std::cout.flush();
    }
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a job that is not understood should abort the test
int main(int /*argc*/, char** argv) try {
  run(json::parse(argv[1]));
  return 0;
} catch (const sf::Error& error) {
  constexpr std::array kKinds = {"InvalidArgument", "NotFound", "Forbidden",   "Mismatch",
                                 "Damage",          "Limit",    "Unavailable", "Server"};
  say({{"error", kKinds.at(static_cast<size_t>(error.code()))}, {"message", error.what()}});
  return 0;
}
