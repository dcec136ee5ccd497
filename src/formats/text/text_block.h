// What the text formats share: lines, comments, titles, and faults placed by line number.
#pragma once

#include <memory>
#include <string_view>

#include "chess/fen.h"
#include "chess/words.h"
#include "formats/entry_sink.h"

namespace sparsefeed::formats {

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

// How far before its block a reader may look. Titles are also sought this far into a file.
inline constexpr size_t kLookBehind = 4096;

// A line without the blanks around it. Files that were joined have byte-order marks midway.
inline std::string_view bare(std::string_view line) {
  chess::take_prefix(line, kByteOrderMark);
  return chess::trim(line);
}

// For a bare line.
inline bool is_blank_or_comment(std::string_view line) {
  return line.empty() || line[0] == '#' || line[0] == ';' || line[0] == '%' ||
         line.starts_with("//");
}

// Whether a line has what could be a FEN, even a broken one.
bool has_fen(std::string_view line);

// What a cut or zeroed start leaves behind, and no title has: control bytes, or an entry's end.
bool is_debris(std::string_view line);

// Every line end in the text is, or ends in, LF. The last byte is not known to be one if it is CR.
std::string_view load_text(const ByteSource& file, uint64_t begin, uint64_t end,
                           std::unique_ptr<char[]>& buffer);

// For Format::next_index_entry: the lines before a block.
uint64_t count_lines(const Block& block, uint64_t lines_before);

// A block's text with some on either side. LF, CRLF and CR all end a line. Places are indices
// into `text()`.
class TextBlock {
 public:
  struct Rules {
    size_t look_ahead;
    size_t shortest_entry;  // as a rule, in bytes
    // A title is whatever comes before a file's first line that passes this. Null for no titles.
    bool (*is_data)(std::string_view bare_line) = nullptr;
  };

  TextBlock(const Format& format, const Block& block, const ReadOptions& options,
            const Rules& rules);

  std::string_view text() const { return text_; }
  size_t end() const { return end_; }  // of the block

  // The first line that starts in the block or after it, and is no title.
  size_t first_line() const { return first_line_; }

  // Whether the file's first data, after any titles, starts in this block.
  bool has_first_data() const { return has_first_data_; }

  // Without its end, which `at` is moved past.
  std::string_view take_line(size_t& at) const {
    const size_t stop = std::min(text_.find('\n', at), text_.size());
    const std::string_view line = text_.substr(at, stop - at);
    at = std::min(stop + 1, text_.size());
    return line;
  }

  uint64_t offset_of(size_t at) const { return base_ + at; }  // in the file

  const Block& source() const { return block_; }
  const Interpretation& interpretation() const { return *block_.interpretation; }
  bool is_in_pawns() const { return is_in_pawns_; }

  void begin_game(std::span<const chess::Entry> game) { sink_.begin_game(game); }
  void take(chess::Entry& entry) { sink_.take(entry, pack_); }
  void note(const std::string& what) { sink_.note(what); }
  void note_repair(const std::string& what) { sink_.note_repair(what); }

  // These set the members of BlockContents.
  void mark_as_new() { is_new_ = true; }
  void mark_spelled_mates() { spells_mates_ = true; }
  void count_dialect(const char* name, uint64_t scores) { dialects_[name] += scores; }

  // Counts a text that looks like a score or a result, where none was read.
  void suspect(chess::Field field, std::string_view text);

  // As those of chess/fen.h, but they clean away what other programs overlook, and count that.
  chess::Entry parse_fen(std::string_view fen) {
    chess::FenRepairs repairs;
    chess::Entry entry = chess::parse_fen(fen, &repairs);
    if (repairs.any()) note_repairs(repairs);
    return entry;
  }
  chess::Entry parse_fen_fields(std::span<const std::string_view> fields) {
    chess::FenRepairs repairs;
    chess::Entry entry = chess::parse_fen_fields(fields, &repairs);
    if (repairs.any()) note_repairs(repairs);
    return entry;
  }
  void note_repairs(const chess::FenRepairs& repairs);

  // `at` lies in the block or after it.
  void report(size_t at, std::string_view cause);
  // For what is no damage, and must not be skipped.
  [[noreturn]] void refuse(size_t at, std::string_view cause);

  BlockContents finish() &&;

 private:
  struct Suspects {
    uint64_t count = 0;
    std::string first;
  };

  void blank_out_terminators();
  size_t titles_end(bool (*is_data)(std::string_view)) const;
  std::string place_of(size_t at);

  const Block& block_;
  bool is_in_pawns_;
  uint64_t base_;  // the offset of the text in the file
  size_t begin_;
  size_t end_;
  std::unique_ptr<char[]> buffer_;
  std::string_view text_;
  size_t first_line_ = 0;
  bool has_first_data_ = false;
  size_t counted_to_;  // there are `lines_counted_` line ends from `begin_` up to here
  uint64_t lines_counted_ = 0;
  chess::Packer pack_;
  EntrySink sink_;
  std::map<const char*, uint64_t> dialects_;
  std::array<Suspects, chess::kEveryField.size()> suspects_;
  bool is_new_ = false;
  bool spells_mates_ = false;
};

// For Format::read.
template <const Format& (*kFormat)(), void (*kRead)(TextBlock&), const TextBlock::Rules& kRules>
std::vector<BlockContents> read_text(std::span<const Block> blocks, const ReadOptions& options) {
  std::vector<BlockContents> contents;
  contents.reserve(blocks.size());
  for (const Block& block : blocks) {
    TextBlock text(kFormat(), block, options, kRules);
    kRead(text);
    contents.push_back(std::move(text).finish());
  }
  return contents;
}

}  // namespace sparsefeed::formats
