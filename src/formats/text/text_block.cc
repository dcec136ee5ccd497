#include "formats/text/text_block.h"

#include <algorithm>

#include "formats/block_index.h"
#include "formats/units.h"

namespace sparsefeed::formats {

std::string_view load_text(const ByteSource& file, uint64_t begin, uint64_t end,
                           std::unique_ptr<char[]>& buffer) {
  const size_t size = std::max(begin, file.size_up_to(end)) - begin;
  buffer = std::make_unique_for_overwrite<char[]>(size);
  if (size > 0) file.read(begin, {reinterpret_cast<uint8_t*>(buffer.get()), size});
  const std::string_view text(buffer.get(), size);
  for (size_t at = text.find('\r'); at < size && at + 1 < size; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') buffer[at] = '\n';
  }
  return text;
}

bool is_debris(std::string_view line) {
  const auto is_control = [](char letter) {
    return static_cast<uint8_t>(letter) < ' ' && !chess::is_blank(letter);
  };
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  constexpr std::array<std::string_view, 13> kEnds = {
      " 1-0",  " 0-1",  "1/2-1/2", "\"1-0\"", "\"0-1\"", "| 1.0", "| 0.5",
      "| 0.0", "[1.0]", "[0.5]",   "[0.0]",   "\"]",     "}"};
  return std::ranges::any_of(line, is_control) || std::ranges::any_of(kEnds, has);
}

bool has_fen(std::string_view line) {
  for (int place = 0; !line.empty(); ++place) {
    const std::string_view word = chess::take_word(line);
    if (place == 1 && (word == "w" || word == "b")) return true;
    // An address has slashes too, after a colon. In a table, one may stand in the cell before.
    const std::string_view board = word.substr(word.find_last_of(",;|", word.rfind('/')) + 1);
    for (const std::string_view part : {word, board}) {
      if (std::ranges::count(part, '/') >= 6 && part.find(':') == std::string_view::npos)
        return true;
    }
  }
  return false;
}

uint64_t count_lines(const Block& block, uint64_t lines_before) {
  std::unique_ptr<char[]> buffer;
  const std::string_view text = load_text(*block.file, block.begin(), block.end() + 1, buffer);
  return lines_before + std::ranges::count(text.substr(0, block.bytes), '\n');
}

TextBlock::TextBlock(const Format& format, const Block& block, const ReadOptions& options,
                     const Rules& rules)
    : block_(block),
      is_in_pawns_(formats::is_in_pawns(format, *block.interpretation)),
      base_(block.begin() - std::min<uint64_t>(block.begin(), kLookBehind)),
      begin_(block.begin() - base_),
      end_(block.file->size_up_to(block.end()) - base_),
      text_(load_text(*block.file, base_, block.end() + rules.look_ahead, buffer_)),
      counted_to_(begin_),
      pack_(options.level == CpuLevel::kPortable ? chess::kPortablePacker
                                                 : chess::fastest_packer()),
      sink_(format, block, options, (end_ - begin_) / rules.shortest_entry) {
  blank_out_terminators();
  if (begin_ > 0) {
    first_line_ = begin_ - 1;
    take_line(first_line_);
  }
  if (base_ == 0 && rules.is_data != nullptr) {
    const size_t data = titles_end(rules.is_data);
    first_line_ = std::max(first_line_, data);
    has_first_data_ = begin_ <= data && data < end_;
  }
}

// Some programs write the zero that ends a C string with each line. A run of zeros is damage.
void TextBlock::blank_out_terminators() {
  for (size_t at = text_.find('\0', 1); at < text_.size(); at = text_.find('\0', at + 1)) {
    const char before = text_[at - 1];
    const char after = at + 1 < text_.size() ? text_[at + 1] : '\n';
    if (before == 0 || after == 0 || (before != '\n' && after != '\n' && after != '\r')) continue;
    buffer_[at] = ' ';
    if (at >= begin_ && at < end_) note_repair("lines had a zero byte at their end");
  }
}

void TextBlock::note_repairs(const chess::FenRepairs& repairs) {
  if (repairs.castling) note_repair("FENs lost castling rights that had no king and rook");
  if (repairs.en_passant) note_repair("FENs lost an en passant square that no pawn had skipped");
  if (repairs.punctuation) note_repair("FENs had stray punctuation, capitals or operations");
}

void TextBlock::suspect(chess::Field field, std::string_view text) {
  Suspects& suspects = suspects_[index(field)];
  if (suspects.count++ == 0) suspects.first = quote(chess::trim(text));
}

BlockContents TextBlock::finish() && {
  for (const chess::Field field : chess::kEveryField) {
    const auto& [count, first] = suspects_[index(field)];
    if (count == 0) continue;
    sink_.note(fmt::format("comments or fields look like {}s but are not read{}{}",
                           to_string(field), kSuchAs, first),
               count);
  }
  BlockContents contents = std::move(sink_).finish(end_ - begin_);
  contents.dialects.insert(dialects_.begin(), dialects_.end());
  contents.is_new = contents.is_new || is_new_;
  contents.spells_mates = spells_mates_;
  return contents;
}

size_t TextBlock::titles_end(bool (*is_data)(std::string_view)) const {
  for (size_t at = 0; at < std::min(kLookBehind, text_.size());) {
    const size_t start = at;
    const std::string_view line = bare(take_line(at).substr(0, kLookBehind));
    if (!is_blank_or_comment(line) && (is_data(line) || is_debris(line))) return start;
  }
  return 0;
}

void TextBlock::report(size_t at, std::string_view cause) {
  sink_.report(base_ + at, [&] { return fmt::format("{}: {}", place_of(at), cause); });
}

void TextBlock::refuse(size_t at, std::string_view cause) {
  fail(ErrorKind::kMismatch, "{}: {}: {}", block_.file->name(), place_of(at), cause);
}

std::string TextBlock::place_of(size_t at) {
  if (block_.block_index == nullptr) return fmt::format("the line at byte {}", base_ + at);
  if (at < counted_to_) std::tie(counted_to_, lines_counted_) = std::pair(begin_, 0);
  lines_counted_ += std::ranges::count(text_.substr(counted_to_, at - counted_to_), '\n');
  counted_to_ = at;
  return fmt::format("line {}", block_.block_index->of(block_) + lines_counted_ + 1);
}

}  // namespace sparsefeed::formats
