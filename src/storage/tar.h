// A tar archive of PGN files, as OpenBench and fishtest publish them, read as one long PGN.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/decoders.h"

namespace sparsefeed {

// A member that is no PGN becomes this line, which a PGN takes for a comment and its reader counts.
inline constexpr std::string_view kLeftOutMember = "% a member of the archive is left out here\n";

bool starts_like_tar(std::string_view head);

// Given a member's name and bytes, its contents. Null if it is no PGN.
using MemberOpener = std::unique_ptr<Decoder> (*)(const File& stored, const std::string& name,
                                                  std::unique_ptr<Decoder> bytes);

// The contents of the members, in order, each followed by an empty line. Blocks are cut
// from that, so it is part of the order.
std::unique_ptr<Decoder> untar(std::unique_ptr<Decoder> input, MemberOpener open);

}  // namespace sparsefeed
