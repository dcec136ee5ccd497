#include "positions/stage.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <sstream>

namespace sparsefeed::positions {
namespace {

using File = stream::Identity::File;

constexpr const char* kStage = "stage";
constexpr const char* kRates = "rates";

// Far beyond any real run, and low enough that no sum of two overflows.
constexpr uint64_t kLargestNumber = uint64_t{1} << 56;

[[noreturn]] void fail_setting(const char* name) {
  fail(ErrorKind::kInvalidArgument, "cannot resume: the state's {} has been altered", name);
}

// Removes the setting, and returns its `count` numbers. None if it is absent.
std::vector<uint64_t> take_numbers(stream::Identity& identity, const char* name, size_t count) {
  const auto setting = identity.settings.extract(name);
  if (setting.empty()) return {};
  std::istringstream text(setting.mapped());
  std::vector<uint64_t> numbers(count);
  for (uint64_t& number : numbers) {
    if (!(text >> number) || number > kLargestNumber) fail_setting(name);
  }
  if (!text.eof()) fail_setting(name);
  return numbers;
}

bool are_same(std::span<const File> these, std::span<const File> those) {
  return std::ranges::equal(these, those, {}, &File::id, &File::id);
}

// Such as "2 new, the last 'b.vf'".
std::string count_lacking(std::span<const File> files, const std::set<uint64_t>& in_other,
                          std::string_view what) {
  std::vector<std::string_view> names;
  for (const File& file : files) {
    if (!in_other.contains(file.id)) names.push_back(file.name);
  }
  if (names.empty()) return "";
  return fmt::format(", {} {} (such as {})", names.size(), what, quote(std::ranges::max(names)));
}

std::set<uint64_t> ids_in(std::span<const File> files) {
  std::set<uint64_t> ids;
  for (const File& file : files) ids.insert(file.id);
  return ids;
}

// Against the earlier source that has the most of them.
std::string describe_files(std::span<const File> files,
                           std::span<const std::vector<File>> earlier) {
  const std::set<uint64_t> ids = ids_in(files);
  const auto in_common = [&](const std::vector<File>& others) {
    return std::ranges::count_if(others, [&](const File& file) { return ids.contains(file.id); });
  };
  const std::vector<File>& nearest = *std::ranges::max_element(earlier, {}, in_common);
  return fmt::format("{} file(s){}{}", files.size(), count_lacking(files, ids_in(nearest), "new"),
                     in_common(nearest) == 0 ? "" : count_lacking(nearest, ids, "gone"));
}

}  // namespace

Stage Stage::first(size_t sources) {
  Stage stage;
  for (uint64_t key = 0; key < sources; ++key) stage.sources.push_back({key});
  return stage;
}

std::map<std::string, std::string> Stage::describe() const {
  if (number == 1) return {};
  std::string text = fmt::format("{} {}", number, window);
  for (const auto& [key, turn] : sources) text += fmt::format(" {} {}", key, turn);
  return {{kStage, text}};
}

std::pair<const std::string, std::string> describe_rates(std::span<const BlockRate> rates) {
  std::vector<uint64_t> numbers;
  for (const auto& [numerator, denominator] : rates)
    numbers.insert(numbers.end(), {numerator, denominator});
  return {kRates, fmt::format("{}", fmt::join(numbers, " "))};
}

SavedStage::SavedStage(stream::Identity saved) : identity(std::move(saved)) {
  const size_t sources = identity.files.size();
  if (sources == 0) identity.settings.erase(kRates);  // the lack of files is the better complaint
  stage = Stage::first(sources);
  if (const auto numbers = take_numbers(identity, kStage, 2 + 2 * sources); !numbers.empty()) {
    stage.number = numbers[0];
    stage.window = numbers[1];
    if (stage.number < 2) fail_setting(kStage);
    for (size_t i = 0; i < sources; ++i)
      stage.sources[i] = {numbers[2 + 2 * i], numbers[3 + 2 * i]};
  }
  const std::vector<uint64_t> numbers = take_numbers(identity, kRates, 2 * sources);
  for (size_t i = 0; i < numbers.size(); i += 2) {
    if (numbers[i + 1] == 0) fail_setting(kRates);
    rates.push_back({numbers[i], numbers[i + 1]});
  }
}

Stage SavedStage::adopt(const stream::Identity& now, std::span<const stream::Source> sources,
                        stream::Cursor cursor, std::vector<std::string>& news) const {
  if (identity.files.empty()) fail_setting("list of files");
  const std::string differences = now.differences_from(identity);
  if (differences.empty() && std::ranges::equal(now.files, identity.files, are_same)) return stage;

  Stage next{.number = stage.number + 1,
             .window = std::max(stage.window, cursor.window + (cursor.offset > 0 ? 1 : 0))};
  std::vector<std::string> changes;
  if (!differences.empty()) changes.push_back(differences);
  std::vector<bool> is_taken(identity.files.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    // Its own number comes first, for two sources may have the same files.
    std::optional<size_t> earlier;
    for (size_t step = 0; step < is_taken.size() && !earlier; ++step) {
      const size_t other = (i + step) % is_taken.size();
      if (!is_taken[other] && are_same(now.files[i], identity.files[other])) earlier = other;
    }
    if (earlier && !rates.empty()) {
      is_taken[*earlier] = true;
      const auto [key, turn] = stage.sources[*earlier];
      next.sources.push_back({key, turn + rates[*earlier].before(next.window - stage.window)});
      if (next.sources.back().turn > kLargestNumber) fail_setting(kRates);
      changes.push_back(name_of(sources[i]) + " goes on in its pass");
      continue;
    }
    next.sources.push_back({stream::kMaxSources * stage.number + i});
    changes.push_back(fmt::format("{} starts a new pass{}", name_of(sources[i]),
                                  earlier
                                      ? ", for the state does not say how far it had come"
                                      : " over " + describe_files(now.files[i], identity.files)));
  }
  if (cursor.offset > 0 && now.settings.at("cyclic") == "false")
    changes.emplace_back("the rest of the window is skipped, which in small data ends the pass");
  news.push_back(fmt::format("stage {} begins: {}", next.number, fmt::join(changes, "; ")));
  return next;
}

}  // namespace sparsefeed::positions
