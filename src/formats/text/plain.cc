// Stockfish's text format: a line each for fen, move, score, ply and result, and then "e". An entry
// belongs to the block in which the "e" before it stands. Damage drops the entry that it is in.

#include <algorithm>
#include <utility>

#include "chess/fen.h"
#include "chess/moves.h"
#include "chess/notation.h"
#include "formats/catalog.h"
#include "formats/text/text_block.h"

namespace sparsefeed::formats::plain {
namespace {

constexpr size_t kLongestEntry = 64 << 10;

enum Key : uint8_t { kFen, kMove, kScore, kPly, kResult };
constexpr std::array<std::string_view, 5> kKeys = {"fen", "move", "score", "ply", "result"};

[[gnu::always_inline]] inline size_t find_key(std::string_view word) {
  const auto* key = std::ranges::find(kKeys, word);
  if (key == kKeys.end())
    key = std::ranges::find_if(kKeys, [&](auto each) { return chess::is_word(word, each); });
  return key - kKeys.begin();
}

bool is_end(std::string_view line) { return chess::is_word(line, "e"); }

bool is_data(std::string_view line) {
  if (has_fen(line)) return true;
  const size_t key = find_key(chess::take_word(line));
  chess::take_word(line);
  return key != kFen && key < kKeys.size() && line.empty();
}

// The lines of one entry.
class Lines {
 public:
  explicit Lines(TextBlock& block) : block_(block) {}

  // Reads up to the next "e", and moves `at` past it. False if there is none within reach.
  bool gather(size_t& at) {
    const size_t limit = at + kLongestEntry;
    while (at < block_.text().size()) {
      const size_t start = at;
      std::string_view line = bare(block_.take_line(at));
      if (at > limit) {
        at = start;
        return stop(start, fmt::format("the entry is longer than {} bytes", kLongestEntry));
      }
      if (is_blank_or_comment(line)) continue;
      if (!first_) first_ = start;
      if (is_end(line)) {
        last_ = start;
        return true;
      }
      const std::string_view word = chess::take_word(line);
      add(word, chess::trim(line), start);
    }
    return first_ && stop(*first_, "the entry has no 'e' line (an incomplete download?)");
  }

  // Where the "e" stands.
  size_t last() const { return last_; }

  void take() {
    for (size_t key = 0; key < kKeys.size(); ++key) {
      if (!values_[key]) fault(*first_, fmt::format("the entry has no '{}' line", kKeys[key]));
    }
    if (faulty_) return;
    chess::Entry entry;
    try {
      entry = block_.parse_fen(value_of(kFen));
      entry.move = chess::parse_uci(entry.position, value_of(kMove));
      if (entry.move != chess::Move() && !fits(entry.position, entry.move)) {
        fail(ErrorKind::kDamaged, "the move {} does not fit the board", quote(value_of(kMove)));
      }
      entry.score = static_cast<int16_t>(number_of(kScore, INT16_MIN, INT16_MAX));
      entry.ply = static_cast<uint16_t>(number_of(kPly, 0, UINT16_MAX));
      entry.result = static_cast<int8_t>(number_of(kResult, -1, 1));
      entry.missing = {};
    } catch (const Error& error) {
      return fault(parsing_, error.what());
    }
    block_.take(entry);
  }

 private:
  // Keys of other tools are ignored.
  void add(std::string_view word, std::string_view value, size_t start) {
    const size_t key = find_key(word);
    if (key == kKeys.size()) {
      if (std::ranges::all_of(word, chess::is_name_letter)) return;
      return fault(start, fmt::format("{} is not a key", quote(word)));
    }
    if (values_[key]) fault(start, fmt::format("a second '{}' comes before the 'e' line", word));
    values_[key] = value;
    starts_[key] = start;
  }

  std::string_view value_of(Key key) {
    parsing_ = starts_[key];
    return *values_[key];
  }

  int number_of(Key key, int least, int most) {
    const std::optional<int> number = chess::to_integer(value_of(key));
    if (!number || *number < least || *number > most) {
      fail(ErrorKind::kDamaged, "the {} is {}, not a number from {} to {}", kKeys[key],
           quote(value_of(key)), least, most);
    }
    return *number;
  }

  void fault(size_t at, std::string_view cause) {
    if (!std::exchange(faulty_, true)) block_.report(at, cause);
  }

  bool stop(size_t at, std::string_view cause) {
    fault(at, cause);
    return false;
  }

  TextBlock& block_;
  std::array<std::optional<std::string_view>, kKeys.size()> values_;
  std::array<size_t, kKeys.size()> starts_{};
  std::optional<size_t> first_;
  size_t last_ = 0;
  size_t parsing_ = 0;
  bool faulty_ = false;
};

// Moves `at` past the next "e" that stands in the block.
bool skip_entry(const TextBlock& block, size_t& at) {
  while (at < block.end()) {
    const std::string_view line = block.take_line(at);
    if (line.size() <= kLongestEntry && is_end(bare(line))) return true;
  }
  return false;
}

void read(TextBlock& block) {
  size_t at = block.first_line();
  for (bool more = block.has_first_data() || skip_entry(block, at); more;) {
    Lines lines(block);
    if (lines.gather(at)) {
      lines.take();
      more = lines.last() < block.end();
    } else {
      more = skip_entry(block, at);
    }
  }
}

constexpr TextBlock::Rules kRules = {
    .look_ahead = 2 * kLongestEntry + 4, .shortest_entry = 80, .is_data = is_data};

class PlainWriter final : public Writer {
 public:
  using Writer::Writer;

  void add(chess::Entry entry) override {
    if (!fit_to_orthodox_chess(entry)) return;
    const bool movable = fits(entry.position, entry.move);
    if (!movable) drop_move(entry);
    const std::string move = to_uci(movable ? entry.move : chess::Move());
    text_ = "fen ";
    append_position(entry.position, text_);
    fmt::format_to(std::back_inserter(text_), " {} {}\nmove {}\nscore {}\nply {}\nresult {}\ne\n",
                   entry.position.rule50, entry.ply / 2 + 1, move, entry.score, entry.ply,
                   entry.result);
    put(text_.data(), text_.size());
  }

 private:
  std::string text_;
};

}  // namespace

const Format& format() {
  static const Format format{.name = "plain",
                             .extensions = {".plain", ".txt"},
                             .is_text = true,
                             .pawn = kStockfishPawn,
                             .has_mark = true,
                             .read = read_text<plain::format, read, kRules>,
                             .next_index_entry = count_lines,
                             .make_writer = make_writer<PlainWriter>,
                             .needed_to_write = chess::Fields::all()};
  return format;
}

}  // namespace sparsefeed::formats::plain
