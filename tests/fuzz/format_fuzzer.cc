// A libFuzzer target for each format's parser, and "detection" for all that comes before them.
//
//   format_fuzzer --target=NAME CORPUS_FOLDER [libFuzzer's flags]

#include <cstdlib>
#include <fstream>

#include "storage/unwrapped_file.h"
#include "support/format_checks.h"

namespace sparsefeed::test {
namespace {

const formats::Format* fuzzed_format = nullptr;  // null for detection

void add_seed(const std::filesystem::path& path, Bytes bytes) {
  bytes.resize(std::min<size_t>(bytes.size(), 1500));
  std::ofstream(path).write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

void add_seeds(const std::filesystem::path& corpus) {
  for (const formats::Format* format : formats::all_formats()) {
    if (fuzzed_format != nullptr && format != fuzzed_format) continue;
    for (uint64_t seed = 0; seed < 16; ++seed) {
      add_seed(corpus / fmt::format("{}-{}", format->name, seed), sample_file(*format, seed, 2));
    }
  }
}

void unwrap_and_detect(const Bytes& bytes) {
  const MemoryFile file(bytes, bytes.size() % 2 == 0 ? "a.bin" : "a.txt.gz");
  try {
    if (const auto wrapping = Wrapping::of(file)) {
      const UnwrappedFile unwrapped(file, *wrapping);
      formats::detect(unwrapped);
      unwrapped.size_up_to(formats::kBlockBytes);
    } else {
      formats::detect(file);
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInternal) throw;
  }
}

}  // namespace
}  // namespace sparsefeed::test

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int* count, char*** arguments) {
  using namespace sparsefeed;  // NOLINT(google-build-using-namespace)
  constexpr std::string_view kFlag = "--target=";
  if (*count < 3 || !std::string_view((*arguments)[1]).starts_with(kFlag)) {
    fail(ErrorKind::kInvalidArgument, "usage: format_fuzzer --target=NAME CORPUS_FOLDER");
  }
  const std::string_view name = (*arguments)[1] + kFlag.size();
  if (name != "detection") test::fuzzed_format = &formats::format_named(name);
  if (std::filesystem::is_directory((*arguments)[2])) test::add_seeds((*arguments)[2]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sparsefeed;  // NOLINT(google-build-using-namespace)
  test::Bytes bytes(data, data + size);
  // With fewer chunks, binpack's vector kernels leave all to the portable decoder.
  if (test::fuzzed_format == &formats::format_named("binpack")) {
    for (int copy = 0; copy < 3; ++copy) bytes.insert(bytes.end(), data, data + size);
  }
  if (test::fuzzed_format == nullptr) {
    test::unwrap_and_detect(bytes);
  } else if (const std::string broken = test::broken_promise(*test::fuzzed_format, bytes);
             !broken.empty()) {
    fmt::print(stderr, "broken promise: {}\n", broken);
    std::abort();
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
