// A step fetches and destroys one batch through nnue-pytorch's C interface, as its trainer does.
// The peer and the drop-in library both go through this loop.

#include <dlfcn.h>

#include "driver.h"

namespace sparsefeed::bench {
namespace {

using nnue::nnue_2026::SkipConfig;
using nnue::nnue_2026::SparseBatch;

struct Rank {
  int rank = 0;
  int world_size = 1;
};

void* loaded(void* handle) {
  if (handle == nullptr)
    throw std::runtime_error(::dlerror());  // NOLINT(concurrency-mt-unsafe): it is per thread
  return handle;
}

template <class Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(loaded(::dlsym(library, name)));
}

Step prepare(const Arguments& arguments) {
  if (arguments.size() != 5)
    throw std::invalid_argument("takes LIBRARY THREADS FILE FEATURES FILTER");
  void* library = loaded(::dlopen(arguments[0].c_str(), RTLD_NOW | RTLD_LOCAL));
  const auto create =
      find<void*(const char*, int, int, const char* const*, int, bool, SkipConfig, Rank)>(
          library, "create_sparse_batch_stream");
  const auto fetch = find<SparseBatch*(void*)>(library, "fetch_next_sparse_batch");
  const auto destroy = find<void(SparseBatch*)>(library, "destroy_sparse_batch");

  const char* file = arguments[2].c_str();
  void* stream = create(arguments[3].c_str(), std::stoi(arguments[1]), 1, &file, kBatchSize,
                        /*cyclic=*/true, parse_filter(arguments[4]), {});
  if (stream == nullptr) throw std::runtime_error("the library made no stream of " + arguments[3]);
  return [=](Tally& tally) {
    SparseBatch* batch = fetch(stream);
    if (batch == nullptr) throw std::runtime_error("the library ended an endless stream");
    tally.positions += batch->start.size;
    tally.features += batch->start.num_active_white_features;
    destroy(batch);
  };
}

}  // namespace
}  // namespace sparsefeed::bench

int main(int argc, char** argv) {
  return sparsefeed::bench::drive(argc, argv, sparsefeed::bench::prepare);
}
