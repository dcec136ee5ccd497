#include "server/cli/nnue/features.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <optional>
#include <regex>
#include <set>
#include <sstream>

#include "base/error.h"
#include "chess/fen.h"
#include "chess/self_play.h"
#include "config/text_file.h"
#include "features/feature_set.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;
using Constants = std::map<std::string, int64_t>;

constexpr std::array kNames = {"HalfKP",      "HalfKA",       "HalfKAv2",
                               "HalfKAv2_hm", "Full_Threats", "PP_3Wide"};

// The XXH64 of training_data_loader.cpp at the two commits that our features are tested against.
constexpr std::array<uint64_t, 2> kKnownSources = {0x736270c62dd79676, 0x7c9b968c0373f33f};

// Evaluates an expression of whole numbers and known constants, with + - * and //. None for
// anything else.
std::optional<int64_t> evaluate(const std::string& expression, const Constants& constants) {
  static const std::regex term(R"(\s*(\+|-|\*|//)\s*(?:(\d[\d_]{0,9})\b|([A-Z]\w*))\s*)");
  const std::string text = "+" + expression;
  int64_t sum = 0;
  int64_t product = 0;
  std::smatch match;
  for (auto at = text.begin(); at != text.end(); at = match[0].second) {
    if (!std::regex_search(at, text.end(), match, term, std::regex_constants::match_continuous) ||
        (match[3].matched && !constants.contains(match[3]))) {
      return std::nullopt;
    }
    std::string digits = match[2];
    std::erase(digits, '_');
    const int64_t value = match[2].matched ? std::stoll(digits) : constants.at(match[3]);
    if (std::max(std::abs(value), std::abs(product)) > INT32_MAX ||
        (match[1] == "//" && value == 0))
      return std::nullopt;
    if (match[1] == "+" || match[1] == "-") {
      sum += std::exchange(product, match[1] == "+" ? value : -value);
    } else {
      product = match[1] == "*" ? product * value : product / value;
    }
  }
  return sum + product;
}

// The number of inputs that a feature set's Python module declares.
std::optional<int64_t> declared_inputs(const std::string& module) {
  static const std::regex assignment(R"(\s*([A-Z]\w*)\s*(?::\s*int\s*)?=([^#]+)(#.*)?\s*)");
  Constants constants;
  bool names_inputs = false;
  std::istringstream lines(module);
  std::smatch match;
  for (std::string line; std::getline(lines, line);) {
    if (line.size() > 500 || !std::regex_match(line, match, assignment)) continue;
    names_inputs = names_inputs || match[1] == "NUM_INPUTS";
    if (const auto value = evaluate(match[2], constants)) constants[match[1]] = *value;
  }
  return evaluate(names_inputs ? "NUM_INPUTS" : "NUM_PLANES * NUM_SQ", constants);
}

std::vector<fs::path> feature_modules(const fs::path& checkout) {
  std::vector<fs::path> modules;
  std::error_code absent;
  for (const char* folder : {"", "features", "model/features", "model/modules/features"}) {
    for (const fs::path& path : fs::directory_iterator(checkout / folder, absent)) {
      const std::string name = path.filename();
      const bool may_be = *folder == 0 ? name.starts_with("halfk") : name != "__init__.py";
      if (may_be && name.ends_with(".py")) modules.push_back(path);
    }
  }
  std::ranges::sort(modules);
  return modules;
}

// Returns the feature sets that both we and the trainer have, by the names that its loader takes.
std::vector<std::string> require_same_sizes(const fs::path& checkout,
                                            chess::Convention convention) {
  std::vector<std::string> names;
  for (const fs::path& path : feature_modules(checkout)) {
    const std::string module = config::read_text(path);
    const auto has = [&](const std::string& name) {
      return module.find('"' + name + '"') != std::string::npos ||
             module.find('\'' + name + '\'') != std::string::npos;
    };
    for (const std::string name : kNames) {
      if (!has(name) && !has(name + "^")) continue;
      const std::optional<int64_t> theirs = declared_inputs(module);
      const int64_t ours = features::FeatureSet(name, convention).inputs();
      if (theirs != ours) {
        fail(ErrorKind::kMismatch,
             "{}: this trainer's {} has {} inputs and ours has {}, so it would train on wrong "
             "indices; use a commit with the features of 9f72946 or 5a68d22, or name a features "
             "file in SPARSEFEED_FEATURES",
             path.string(), name, theirs ? std::to_string(*theirs) : "an unknown number of", ours);
      }
      names.push_back(name);
      if (convention == chess::Convention::kNnue2025 && has(name + "^"))
        names.push_back(name + "^");
    }
  }
  if (names.empty()) {
    fail(ErrorKind::kMismatch, "{}: no module in features/ or model/ defines a feature set of ours",
         checkout.string());
  }
  return names;
}

// How both generations' batches begin.
struct BatchStart {
  int inputs;
  int size;
  std::array<const float*, 3> labels;
  std::array<int, 2> totals;
  int width;
  std::array<const int*, 2> rows;
};

using FromFens = const BatchStart* (*)(const char*, int, const char* const*, const int*, const int*,
                                       const int*);

FromFens load(const fs::path& library) {
  void* handle = ::dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  return reinterpret_cast<FromFens>(handle ? ::dlsym(handle, "get_sparse_batch_from_fens")
                                           : nullptr);
}

// The features of a few thousand positions from seeded games. The order within a row is free.
std::vector<std::multiset<int>> rows_of(FromFens from_fens, const std::string& name) {
  constexpr uint64_t kGames = 16;
  const int zero = 0;
  std::vector<std::multiset<int>> rows;
  for (uint64_t game = 0; game < kGames; ++game) {
    for (const chess::Entry& entry : chess::play_game(game)) {
      const std::string fen = to_fen(entry.position, entry.ply);
      const char* const text = fen.c_str();
      const BatchStart* batch = from_fens(name.c_str(), 1, &text, &zero, &zero, &zero);
      if (batch == nullptr) return rows;
      for (const int* row : batch->rows) rows.emplace_back(row, row + batch->width).erase(-1);
    }
  }
  return rows;
}

enum class Comparison : uint8_t { kSame = 100, kDifferent, kFailed };

// Compares in a child process, for their library may crash or exit.
Comparison compare(const fs::path& ours, const fs::path& theirs, const std::string& name) {
  const pid_t child = ::fork();
  if (child < 0) fail_errno(errno, "nnue-install", "cannot start a process");
  if (child == 0) {
    const FromFens our_rows = load(ours);
    const FromFens their_rows = load(theirs);
    if (our_rows == nullptr || their_rows == nullptr)
      ::_exit(static_cast<int>(Comparison::kFailed));
    const bool same = rows_of(our_rows, name) == rows_of(their_rows, name);
    ::_exit(static_cast<int>(same ? Comparison::kSame : Comparison::kDifferent));
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  for (const Comparison known : {Comparison::kSame, Comparison::kDifferent}) {
    if (WIFEXITED(status) && WEXITSTATUS(status) == static_cast<int>(known)) return known;
  }
  return Comparison::kFailed;
}

// The file that defines the features, or where that has been renamed, the latest of the loader's.
std::optional<fs::path> loader_source(const fs::path& checkout) {
  std::vector<fs::path> sources;
  std::error_code absent;
  const auto collect = [&](const auto& entries) {
    for (const fs::path& path : entries) {
      if (path.extension() == ".cpp" || path.extension() == ".cc") sources.push_back(path);
    }
  };
  collect(fs::directory_iterator(checkout, absent));
  collect(fs::recursive_directory_iterator(checkout / "data_loader", absent));
  if (sources.empty()) return std::nullopt;
  return std::ranges::max(sources, {}, [](const fs::path& path) {
    return std::pair(path.filename() == "training_data_loader.cpp", fs::last_write_time(path));
  });
}

}  // namespace

void require_same_features(const fs::path& checkout, chess::Convention convention,
                           const fs::path& our_library, std::span<const fs::path> their_libraries) {
  const std::vector<std::string> names = require_same_sizes(checkout, convention);
  const std::optional<fs::path> source = loader_source(checkout);
  if (source) {
    const std::string text = config::read_text(*source);
    if (std::ranges::count(kKnownSources, XXH64(text.data(), text.size(), 0)) > 0) return;
  }
  for (const fs::path& library : their_libraries) {
    // One that is older than the source may have other features than the trainer.
    std::error_code dangling;
    if (source && fs::last_write_time(library, dangling) < fs::last_write_time(*source)) continue;
    const bool compared = std::ranges::all_of(names, [&](const std::string& name) {
      const Comparison comparison = compare(our_library, library, name);
      if (comparison == Comparison::kDifferent) {
        fail(
            ErrorKind::kMismatch,
            "{}: this trainer's loader gives other indices for {} than ours; use a commit with the "
            "features of 9f72946 or 5a68d22, or name a features file in SPARSEFEED_FEATURES",
            library.string(), name);
      }
      return comparison == Comparison::kSame;
    });
    if (compared) return;
  }
  if (!source) return;
  fail(ErrorKind::kMismatch,
       "{}: this is not a version that we know, so its features must be compared with ours; build "
       "the trainer's own loader, and run this again",
       source->string());
}

}  // namespace sparsefeed::server
