// lichess's evaluations: a JSON object on each line, with a FEN and the searches made of it. The
// entry has the score and the first move of the deepest search's first variation.

#include <nlohmann/json.hpp>

#include "chess/notation.h"
#include "formats/catalog.h"
#include "formats/text/lines.h"
#include "formats/text/notes.h"
#include "formats/text/score.h"
#include "formats/views.h"

namespace sparsefeed::formats::lichess_eval {
namespace {

using chess::Field;
using Json = nlohmann::json;

constexpr size_t kLongestObject = 256 << 10;

struct Search {
  int64_t depth = 0;
  std::optional<WrittenScore> score;  // White's
  std::string move;
};

// Picks from {"fen": …, "evals": [{"depth": …, "pvs": [{"cp" or "mate": …, "line": …}]}]} as the
// library parses it. To build the whole object would take several times as long.
class Picker final : public Json::json_sax_t {
 public:
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_array() override { return leave(); }

  bool end_object() override {
    if (in_search() && level_ == kVariation && keys_[kSearch] == "pvs") ++variations_;
    if (in_search() && level_ == kSearch) {
      if (search_.score && (!deepest.score || search_.depth > deepest.depth)) deepest = search_;
      search_ = {};
      variations_ = 0;
    }
    return leave();
  }

  bool key(std::string& name) override {
    if (level_ < keys_.size()) keys_[level_] = name;
    has_searches = has_searches || in_search();
    return true;
  }

  bool string(std::string& text) override {
    if (level_ == kTop && keys_[kTop] == "fen") fen = text;
    if (is_in_first_variation("cp") || is_in_first_variation("mate") || is_at_depth())
      fail(ErrorKind::kDamaged, "its {} is the text {}, not a number", keys_[level_], quote(text));
    if (is_in_first_variation("line")) search_.move = text.substr(0, text.find(' '));
    return true;
  }

  bool number_integer(int64_t number) override {
    if (is_at_depth()) search_.depth = number;
    const bool is_mate = is_in_first_variation("mate");
    if (!is_mate && !is_in_first_variation("cp")) return true;
    search_.score = {
        .size = static_cast<int>(std::abs(std::clamp<int64_t>(number, -kHuge, kHuge))),
        .unit = is_mate ? WrittenScore::Unit::kMovesToMate : WrittenScore::Unit::kPawns,
        .is_negative = number < 0};
    return true;
  }

  bool number_unsigned(uint64_t number) override {
    return number_integer(static_cast<int64_t>(std::min<uint64_t>(number, kHuge)));
  }
  bool number_float(double number, const std::string& /*text*/) override {
    return number_integer(static_cast<int64_t>(std::clamp<double>(number, -kHuge, kHuge)));
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(Json::binary_t& /*bytes*/) override { return true; }

  bool parse_error(size_t place, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    fail(ErrorKind::kDamaged, "its JSON breaks off or goes wrong at letter {}", place);
  }

  std::string fen;
  bool has_searches = false;
  Search deepest;

 private:
  // Levels of nesting.
  static constexpr size_t kTop = 1;
  static constexpr size_t kSearch = 3;
  static constexpr size_t kVariation = 5;
  static constexpr int64_t kHuge = 1'000'000;

  bool enter() {
    if (++level_ < keys_.size()) keys_[level_].clear();
    return true;
  }
  bool leave() {
    --level_;
    return true;
  }

  bool in_search() const { return keys_[kTop] == "evals"; }
  bool is_at_depth() const { return level_ == kSearch && keys_[kSearch] == "depth" && in_search(); }
  bool is_in_first_variation(std::string_view key) const {
    return level_ == kVariation && variations_ == 0 && keys_[kVariation] == key &&
           keys_[kSearch] == "pvs" && in_search();
  }

  size_t level_ = 0;
  std::array<std::string, kVariation + 1> keys_;  // the latest at each level
  Search search_;
  size_t variations_ = 0;
};

chess::Entry parse(std::string_view line, TextBlock& block) {
  Picker picked;
  Json::sax_parse(line, &picked);
  if (picked.fen.empty() || !picked.has_searches)
    fail(ErrorKind::kDamaged, "{} is not an object with a fen and evals", quote(line));
  chess::Entry entry = block.parse_fen(picked.fen);
  entry.missing = entry.missing | chess::Fields{Field::kMove, Field::kScore, Field::kResult};
  if (const std::optional<WrittenScore>& score = picked.deepest.score) {
    entry.score = score->value(is_turned(View::kWhite, entry.position));
    entry.missing.remove(Field::kScore);
    if (score->is_out_of_range()) block.note(kClampedBelowMates);
  }
  if (!picked.deepest.move.empty()) {
    entry.move = chess::parse_san(entry.position, picked.deepest.move);
    entry.missing.remove(Field::kMove);
  }
  return entry;
}

void read(TextBlock& block) {
  block.mark_spelled_mates();
  read_lines(block, parse, kLongestObject);
}

constexpr TextBlock::Rules kRules = {
    .look_ahead = kLongestObject + 2, .shortest_entry = 128, .is_data = [](std::string_view line) {
      return line.starts_with('{') || has_fen(line);
    }};

}  // namespace

const Format& format() {
  static const Format format{.name = "lichess-eval",
                             .extensions = {".jsonl"},
                             .fields = ~chess::Fields{Field::kResult},
                             .optional_fields = {Field::kMove, Field::kScore, Field::kPly},
                             .is_text = true,
                             .read = read_text<lichess_eval::format, read, kRules>,
                             .next_index_entry = count_lines};
  return format;
}

}  // namespace sparsefeed::formats::lichess_eval
