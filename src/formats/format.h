#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "formats/block.h"
#include "formats/block_index.h"
#include "formats/writer.h"

namespace sparsefeed::formats {

inline constexpr double kStockfishPawn = 208;
inline constexpr double kCentipawns = 100;

// A file format for positions.
struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;     // with the dot; new files get the first
  chess::Fields fields = chess::Fields::all();  // that it can hold
  chess::Fields optional_fields;                // those of them that an entry may lack
  bool is_text = false;
  chess::Fields open_views;     // of score and result, those that files give for either side
  double pawn = kCentipawns;    // in its scores, as a rule
  bool has_mark = false;        // for "no score"
  bool has_games = false;       // it says where each starts and ends
  bool has_only_board = false;  // as the mover sees it: no side to move, and no fifty-move counter

  // Decodes and filters the blocks. Damage is reported in the result; I/O errors are thrown.
  std::vector<BlockContents> (*read)(std::span<const Block>, const ReadOptions&) = nullptr;

  BlockIndex::Step next_index_entry = nullptr;  // null if it needs no index

  std::unique_ptr<Writer> (*make_writer)(Writer::Sink) = nullptr;  // null if it is only read
  chess::Fields needed_to_write;
};

std::span<const Format* const> all_formats();

// Throws an Error that lists the names.
const Format& format_named(std::string_view name);

// Those that go by a file name's extension, in any case and before a .gz, .zst or .bz2.
std::vector<const Format*> formats_by_extension(std::string_view file_name);

}  // namespace sparsefeed::formats
