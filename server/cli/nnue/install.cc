#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <regex>
#include <set>
#include <sstream>

#include "config/text_file.h"
#include "features/feature_set.h"
#include "server/cli/commands.h"
#include "server/cli/nnue/features.h"

namespace sparsefeed::server {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

constexpr std::string_view kLibrary = "libtraining_data_loader.so";
// A link beside the library, which then needs no SPARSEFEED_FEATURES.
constexpr std::string_view kFeaturesLink = "sparsefeed-features.link";
// The wheel's drop-in finds its own libraries through this link beside it. The dynamic loader takes
// $ORIGIN from the link to the drop-in, which is in the checkout.
constexpr std::string_view kLibrariesLink = "sparsefeed-libraries.link";
constexpr std::string_view kSetAside = ".before-sparsefeed";

Names words_in(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

// A generation is known by the fields of its ctypes structures. A trainer from between the two
// would read garbage without an error, so nothing less than an exact match will do.
Names fields_of(std::string_view generation) {
  const std::string common =
      "num_inputs size is_white outcome score num_active_white_features num_active_black_features "
      "max_active_features white black fen fens filtered random_fen_skipping wld_filtered "
      "early_fen_skipping simple_eval_skipping param_index ";
  return words_in(common +
                  (generation == "nnue-2025"
                       ? "white_values black_values psqt_indices layer_stack_indices"
                       : "piece_count soft_early_fen_skipping pc_y0 pc_y1 pc_y2 pc_y3 pc_y4 ply_x1 "
                         "ply_y1 ply_x2 ply_y2 ply_x3 ply_y3 ply_x4 ply_y4 rank world_size"));
}

Names fields_in(const fs::path& checkout) {
  const std::regex field(R"(\(\s*["'](\w+)["']\s*,\s*ctypes\.)");
  Names fields;
  for (const char* name : {"data_loader/_native.py", "data_loader/config.py", "nnue_dataset.py"}) {
    std::ifstream file(checkout / name);
    for (std::string line; std::getline(file, line);) {
      line.resize(std::min<size_t>(line.size(), 500));
      fields.insert(std::sregex_token_iterator(line.begin(), line.end(), field, 1), {});
    }
  }
  return fields;
}

std::string generation_of(const fs::path& checkout) {
  const Names found = fields_in(checkout);
  if (found.empty()) {
    fail(ErrorKind::kInvalidArgument,
         "{}: not a checkout of nnue-pytorch (no data_loader/_native.py)", checkout.string());
  }
  std::string report;
  for (const char* generation : {"nnue-2026", "nnue-2025"}) {
    Names differing;
    std::ranges::set_symmetric_difference(found, fields_of(generation),
                                          std::inserter(differing, differing.end()));
    if (differing.empty()) return generation;
    report += fmt::format("\n  from {} in:", generation);
    for (const std::string& name : differing) report += " " + name;
  }
  fail(ErrorKind::kMismatch, "{}: this trainer's C structures differ{}", checkout.string(), report);
}

// The files of that ending in all the places where either generation looks.
std::vector<fs::path> find_libraries(const fs::path& checkout, const std::string& ending) {
  std::vector<fs::path> found;
  const auto collect = [&](const auto& entries) {
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      if (name.find("training_data_loader.") != std::string::npos && name.ends_with(ending)) {
        found.push_back(entry.path());
      }
    }
  };
  std::error_code absent;
  collect(fs::directory_iterator(checkout, absent));
  collect(fs::directory_iterator(checkout / "data_loader", absent));
  collect(fs::recursive_directory_iterator(
      checkout / "build", fs::directory_options::follow_directory_symlink, absent));
  return found;
}

bool is_our_link(const fs::path& path) {
  return fs::is_symlink(path) &&
         fs::read_symlink(path).parent_path().filename().string().starts_with("nnue-20");
}

// The trainer's own libraries, whether or not they have been set aside.
std::vector<fs::path> own_libraries(const fs::path& checkout) {
  std::vector<fs::path> found = find_libraries(checkout, ".so");
  std::erase_if(found, is_our_link);
  std::ranges::move(find_libraries(checkout, ".so" + std::string(kSetAside)),
                    std::back_inserter(found));
  return found;
}

fs::path installation_prefix() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path();
}

// The folder of our drop-in libraries is lib when built, and lib/sparsefeed when installed.
fs::path folder_of_generations() {
  const fs::path lib = installation_prefix() / "lib";
  return fs::is_directory(lib / "sparsefeed/nnue-2026") ? lib / "sparsefeed" : lib;
}

void link_bundled_libraries(const fs::path& folder) {
  const fs::path bundled = installation_prefix().parent_path() / "sparsefeed.libs";
  fs::remove(folder / kLibrariesLink);
  if (fs::is_directory(bundled)) fs::create_directory_symlink(bundled, folder / kLibrariesLink);
}

void require_loadable(const fs::path& library) {
  // The library stays loaded: a library that has gRPC in it cannot be unloaded safely.
  void* handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr || ::dlsym(handle, "create_sparse_batch_stream") == nullptr) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    fail(ErrorKind::kIo, "the library does not load: {}", ::dlerror());
  }
}

// The features file in SPARSEFEED_FEATURES, checked. Empty if there is none.
fs::path own_features(chess::Convention convention) {
  const char* path = std::getenv("SPARSEFEED_FEATURES");  // NOLINT(concurrency-mt-unsafe)
  if (path == nullptr || *path == 0) return {};
  std::string bytes = config::read_text(path, features::kMaxFeaturesFileBytes);
  const auto set = features::FeatureSet::from_file(std::move(bytes), convention).unpacked();
  fmt::print("the trainer gets the {} inputs of {}, whatever features it asks for\n", set.inputs(),
             path);
  return fs::absolute(path);
}

void remove_features_link(const fs::path& folder) {
  const fs::path link = folder / kFeaturesLink;
  if (!fs::is_symlink(link)) return;
  fmt::print("removed the link to the features of {}\n", fs::read_symlink(link).string());
  fs::remove(link);
}

void remove_our_link(const fs::path& library) {
  fs::remove(library);
  fs::remove(library.parent_path() / kLibrariesLink);
  remove_features_link(library.parent_path());
}

void undo(const fs::path& checkout) {
  int changes = 0;
  for (const fs::path& path : find_libraries(checkout, ".so")) {
    if (!is_our_link(path)) continue;
    remove_our_link(path);
    fmt::print("removed {}\n", path.string());
    ++changes;
  }
  for (const fs::path& path : find_libraries(checkout, std::string(kSetAside))) {
    const fs::path original = fs::path(path).replace_extension();
    // A library that has been built since is newer.
    if (fs::exists(original)) continue;
    fs::rename(path, original);
    fmt::print("restored {}\n", original.string());
    ++changes;
  }
  if (changes == 0) fmt::print("nothing to undo in {}\n", checkout.string());
}

}  // namespace

void nnue_install(const NnueInstallOptions& options) {
  const fs::path& checkout = options.checkout;
  if (options.undo) return undo(checkout);
  const std::string generation = generation_of(checkout);
  const fs::path library = folder_of_generations() / generation / kLibrary;
  require_loadable(library);
  const auto convention =
      generation == "nnue-2026" ? chess::Convention::kNnue2026 : chess::Convention::kNnue2025;
  const fs::path features = own_features(convention);
  if (features.empty())
    require_same_features(checkout, convention, library, own_libraries(checkout));

  // The trainer takes the newest or the first that it finds, and falls back in silence. With no
  // other left, it can only pick ours.
  std::set<fs::path> folders = {generation == "nnue-2026" ? checkout / "build" : checkout};
  for (const char* ending : {".so", ".dll", ".dylib"}) {
    for (const fs::path& other : find_libraries(checkout, ending)) {
      if (other.parent_path() == checkout / "data_loader") folders.insert(other.parent_path());
      if (is_our_link(other)) {
        remove_our_link(other);
      } else {
        fs::rename(other, other.string() + std::string(kSetAside));
        fmt::print("set aside {}\n", other.string());
      }
    }
  }
  for (const fs::path& folder : folders) {
    fs::create_directories(folder);
    remove_features_link(folder);
    if (!features.empty()) fs::create_symlink(features, folder / kFeaturesLink);
    link_bundled_libraries(folder);
    fs::create_symlink(library, folder / kLibrary);
    fmt::print("installed the {} library as {}\n", generation, (folder / kLibrary).string());
  }
}

}  // namespace sparsefeed::server
