// Keeps a run folder for the suite, so that its layout has one implementation. It answers each line
// of JSON on standard input with another. The first describes the run; each later one has the
// `results` so far, and says whether the run is `done`.

#include "offline/run_folder.h"

#include <iostream>

#include "base/cpu.h"

int main() try {
  using sparsefeed::offline::IfPresent;
  using sparsefeed::offline::Json;
  using sparsefeed::offline::RunFolder;
  std::string line;
  std::getline(std::cin, line);
  const Json run = Json::parse(line);
  const auto if_present = run.at("force").get<bool>()      ? IfPresent::kStartOver
                          : run.at("continue").get<bool>() ? IfPresent::kContinue
                                                           : IfPresent::kRefuse;
  sparsefeed::offline::Terminal terminal;
  RunFolder folder({.path = run.at("path").get<std::string>(), .if_present = if_present},
                   {"bench", run.at("config"), run.at("resolved_config"), run.at("settings")},
                   terminal);
  const auto answer = [&] {
    const bool done = folder.is_done();
    const Json status = {{"done", done},
                         {"results", done ? Json() : folder.state()},
                         {"cpu_level", to_string(sparsefeed::cpu_level())}};
    std::cout << status << '\n' << std::flush;
  };
  for (answer(); std::getline(std::cin, line); answer()) {
    const Json progress = Json::parse(line);
    if (progress.at("done").get<bool>()) {
      folder.finish({{"results", progress.at("results")}, {"processor", run.at("processor")}});
    } else {
      folder.checkpoint(progress.at("results"));
    }
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
