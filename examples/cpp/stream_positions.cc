// Takes three batches, prints a sum over each, and then the state to resume from. Without FILES,
// which may be the name of a dataset, it lists the datasets.
//
//   stream_positions ADDRESS [FILES [STATE]]

#include <sparsefeed/client.h>

#include <iostream>
#include <numeric>

int main(int argc, char** argv) try {
  namespace sf = sparsefeed::client;
  if (argc < 2) {
    std::cerr << "usage: stream_positions ADDRESS [FILES [STATE]]\n";
    return 2;
  }
  const sf::Client client = sf::Client::connect(argv[1]);
  if (argc == 2) {
    for (const sf::Dataset& dataset : client.datasets())
      std::cout << dataset.name << '\t' << dataset.description << '\n';
    return 0;
  }
  const sf::StreamOptions options{.sources = {{.patterns = {argv[2]}}},
                                  .filter = sf::Filter{.random_fen_skipping = 1},
                                  .batch_size = 1000,
                                  .resume = argc > 3 ? argv[3] : ""};
  auto stream = client.positions(options, {.names = "PP_3Wide+HalfKAv2_hm"});

  std::vector<int32_t> white;
  for (int step = 0; step < 3; ++step) {
    const sf::Batch batch = stream.next().value();
    white.resize(batch.size() * batch.width);
    batch.pad_first_rows(white);
    std::cout << std::accumulate(white.begin(), white.end(), int64_t{0}) << '\n';
  }
  std::cout << stream.state() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
