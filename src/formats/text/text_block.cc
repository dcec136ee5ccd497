#include "formats/text/text_block.h"

#include <algorithm>

#include "formats/block_index.h"
#include "formats/units.h"

namespace sparsefeed::formats {
namespace {

// Every line end in the text is, or ends in, LF. The last byte is not known to be one if it is CR.
std::string_view load(const ByteSource& file, uint64_t begin, uint64_t end,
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

// What a cut or zeroed start leaves behind, and no title has: control bytes, or an entry's end.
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

}  // namespace

bool has_fen(std::string_view line) {
  for (int place = 0; !line.empty(); ++place) {
    const std::string_view word = chess::take_word(line);
    if (place == 1 && (word == "w" || word == "b")) return true;
    if (std::ranges::count(word, '/') >= 6 && word.find(':') == std::string_view::npos) return true;
  }
  return false;
}

uint64_t count_lines(const Block& block, uint64_t lines_before) {
  std::unique_ptr<char[]> buffer;
  const std::string_view text = load(*block.file, block.begin(), block.end() + 1, buffer);
  return lines_before + std::ranges::count(text.substr(0, block.bytes), '\n');
}

TextBlock::TextBlock(const Format& format, const Block& block, const ReadOptions& options,
                     const Rules& rules)
    : block_(block),
      is_in_pawns_(formats::is_in_pawns(format, *block.interpretation)),
      base_(block.begin() - std::min<uint64_t>(block.begin(), kLookBehind)),
      begin_(block.begin() - base_),
      end_(block.file->size_up_to(block.end()) - base_),
      text_(load(*block.file, base_, block.end() + rules.look_ahead, buffer_)),
      counted_to_(begin_),
      pack_(options.level == CpuLevel::kPortable ? chess::kPortablePacker
                                                 : chess::fastest_packer()),
      sink_(format, block, options, (end_ - begin_) / rules.shortest_entry) {
  if (begin_ > 0) {
    first_line_ = begin_ - 1;
    take_line(first_line_);
  }
  if (base_ == 0) {
    const size_t data = titles_end(rules.is_data);
    first_line_ = std::max(first_line_, data);
    has_first_data_ = begin_ <= data && data < end_;
  }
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
