// Entries per CPU-second of each format's reader, unfiltered, on one thread and from the page
// cache.
//
//   formats_bench FILE... [Google Benchmark's flags]
//
// A binary file that has every field is converted to each format that can be written. Any other is
// taken as it is. Each is repeated to 32 MiB and to ten times that.

#include <benchmark/benchmark.h>
#include <malloc.h>
#include <unistd.h>

#include <fstream>
#include <iostream>

#include "formats/catalog.h"
#include "formats/file_reader.h"

namespace sparsefeed {
namespace {

namespace fs = std::filesystem;

size_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

void for_each_block(const fs::path& path, const auto& visit) {
  const filter::Sieve everything;
  const formats::FileReader file({path, path});
  for (formats::FileReader::Request next; file.has_block(next.index); ++next.index) {
    filter::Allowance allowance(UINT64_MAX);
    const formats::BlockContents block =
        std::move(file.read({&next, 1}, {everything, allowance})[0]);
    if (!block.damage.empty()) throw Error(ErrorKind::kDamaged, block.damage[0].message());
    visit(block.harvest.records);
  }
}

std::string bytes_as(const fs::path& path, const formats::Format* format) {
  if (format == nullptr) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator(file), {}};
  }
  std::string bytes;
  const auto writer = format->make_writer(
      [&](std::span<const uint8_t> piece) { bytes.append(piece.begin(), piece.end()); });
  for_each_block(path, [&](const auto& records) {
    for (const chess::Record& record : records) writer->add(unpack(record));
  });
  writer->finish();
  return bytes;
}

void read(benchmark::State& state, const fs::path& source, const formats::Format* format) {
  const fs::path path = fs::temp_directory_path() / fmt::format("sparsefeed-bench-{}", getpid());
  {
    const std::string bytes = bytes_as(source, format);
    std::ofstream out(path, std::ios::binary);
    for (size_t copies = state.range() * (1 + (32 << 20) / bytes.size()); copies > 0; --copies)
      out << bytes;
  }
  double entries = 0;
  size_t most_heap = 0;
  while (state.KeepRunning()) {
    for_each_block(path, [&](const auto& records) {
      entries += static_cast<double>(records.size());
      most_heap = std::max(most_heap, heap_bytes());
    });
  }
  fs::remove(path);
  state.counters["entries"] = {entries, benchmark::Counter::kIsRate};
  state.counters["heap_MiB"] = static_cast<double>(most_heap) / (1 << 20);
}

void register_file(const fs::path& path) {
  const auto add = [&](std::string_view name, const formats::Format* target) {
    const std::string label = fmt::format("read/{}/{}", name, path.filename().string());
    benchmark::RegisterBenchmark(label.c_str(), read, path, target)->Arg(1)->Arg(10);
  };
  const formats::FileReader file({path, path});
  if (file.format().is_text || file.fields() != chess::Fields::all()) {
    return add(file.format().name, nullptr);
  }
  for (const formats::Format* target : formats::all_formats()) {
    // Binpack's kernels need many blocks at once, and have their own benchmark.
    if (target->make_writer != nullptr && target != &formats::binpack::format())
      add(target->name, target);
  }
}

}  // namespace
}  // namespace sparsefeed

int main(int argc, char** argv) try {
  benchmark::SetDefaultTimeUnit(benchmark::kMillisecond);
  benchmark::Initialize(&argc, argv);
  if (argc < 2) {
    std::cerr << "usage: formats_bench FILE... [--benchmark_filter=REGEX ...]\n";
    return 2;
  }
  for (const char* path : std::span(argv, argc).subspan(1)) sparsefeed::register_file(path);
  benchmark::RunSpecifiedBenchmarks();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
