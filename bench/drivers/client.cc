// A step takes one batch from the C++ client, and leaves it unpadded.

#include "sparsefeed/client.h"

#include "driver.h"

namespace sparsefeed::bench {
namespace {

template <class... Spans>
size_t bytes_of(const Spans&... spans) {
  return (spans.size_bytes() + ...);
}

Step prepare(const Arguments& arguments) {
  if (arguments.size() != 4) throw std::invalid_argument("takes ADDRESS FILE FEATURES FILTER");
  const client::StreamOptions options{.sources = {{.patterns = {arguments[1]}}},
                                      .filter = to_filter(parse_filter(arguments[3])),
                                      .batch_size = kBatchSize};
  const auto stream = std::make_shared<client::Stream<client::Batch>>(
      client::Client::connect(arguments[0]).positions(options, {.names = arguments[2]}));
  return [stream](Tally& tally) {
    const client::Batch batch = stream->next().value();
    tally.positions += batch.size();
    tally.bytes += bytes_of(batch.counts, batch.first_indices, batch.second_indices, batch.values,
                            batch.score, batch.result, batch.white_to_move, batch.piece_count);
  };
}

}  // namespace
}  // namespace sparsefeed::bench

int main(int argc, char** argv) {
  return sparsefeed::bench::drive(argc, argv, sparsefeed::bench::prepare);
}
