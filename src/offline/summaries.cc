#include "offline/summaries.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/size_text.h"

namespace sparsefeed::offline {
namespace {

using Row = std::vector<std::string>;

// `alignment` has a < or a > for each column.
std::string table(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text += (alignment[i] == '<' ? row[i] + padding : padding + row[i]) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : count_text(value.get<uint64_t>());
}

std::string percent(uint64_t part, uint64_t whole) {
  return fmt::format("{:.2f} %", 100 * static_cast<double>(part) /
                                     static_cast<double>(std::max<uint64_t>(whole, 1)));
}

std::string bar(uint64_t count, uint64_t largest) {
  constexpr double kWidth = 24;
  if (count == 0) return "";
  const double length = kWidth * static_cast<double>(count) / static_cast<double>(largest);
  std::string marks(std::max<size_t>(1, static_cast<size_t>(length)), '#');
  return marks;
}

// Adds a count, a share and a bar to each row.
void add_columns(std::span<Row> rows, const std::vector<uint64_t>& counts) {
  uint64_t total = 0;
  for (const uint64_t count : counts) total += count;
  const uint64_t largest = std::ranges::max(counts);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i].insert(rows[i].end(),
                   {count_text(counts[i]), percent(counts[i], total), bar(counts[i], largest)});
  }
}

std::string histogram_summary(const Json& chess, const std::string& name) {
  const Json& all = chess["histograms"][name];
  const Json& bins = all["bins"];
  size_t first = 0;
  size_t end = bins.size();
  while (first < end && bins[first]["count"] == 0) ++first;
  while (first < end && bins[end - 1]["count"] == 0) --end;
  if (first == end) return fmt::format("\n{}: none\n", name);

  std::vector<Row> rows = {{name}};
  for (size_t i = first; i < end; ++i) rows.push_back({text_of(bins[i]["label"])});
  if (all["missing"] != 0) rows.push_back({"none"});
  const auto add = [&](const char* title, const Json& histogram) {
    std::vector<uint64_t> counts;
    for (size_t i = first; i < end; ++i) counts.push_back(histogram["bins"][i]["count"]);
    counts.push_back(histogram["missing"]);
    rows[0].insert(rows[0].end(), {title, "", ""});
    add_columns(std::span(rows).subspan(1), counts);
  };
  add("positions", all);
  if (chess.contains("filter")) add("delivered", chess["filter"]["histograms"][name]);
  return "\n" + table(rows, ">>><>><");
}

// A sound file's wins rise with the score. Where they do not, a view or a unit is wrong.
std::string results_by_score(const Json& bins) {
  std::vector<Row> rows = {{"score", "positions", "wins", "draws", "losses"}};
  for (const Json& bin : bins) {
    const std::array<uint64_t, 3> counts = {bin["wins"], bin["draws"], bin["losses"]};
    const uint64_t all = counts[0] + counts[1] + counts[2];
    if (all == 0) continue;
    rows.push_back({text_of(bin["label"]), count_text(all)});
    for (const uint64_t count : counts) rows.back().push_back(percent(count, all));
  }
  return rows.size() == 1 ? "" : "\n" + table(rows, ">>>>>");
}

std::string tally_summary(std::string_view lead, const Json& tally) {
  std::string text;
  for (const auto& item : tally.items())
    text += fmt::format("{}{} {}\n", lead, text_of(item.value()), item.key());
  return text;
}

std::string findings_summary(const Json& findings) {
  std::string text = tally_summary("note: ", findings["notes"]);
  if (findings["faults"] != 0)
    text += fmt::format("skipped as damaged: {}\n", count_text(findings["faults"], "place"));
  return text;
}

std::string dialects_summary(const Json& files) {
  std::map<std::string, std::vector<std::string>> files_by_dialect;
  for (const Json& file : files) {
    for (const Json& dialect : file["dialects"])
      files_by_dialect[text_of(dialect)].push_back(text_of(file["name"]));
  }
  std::string text;
  for (const auto& [dialect, names] : files_by_dialect) {
    text += "dialect: " + dialect;
    if (files.size() > 1) text += ", in " + names[0];
    if (names.size() > 1) text += " and " + count_text(names.size() - 1) + " more";
    text += '\n';
  }
  return text;
}

// What every export to the format loses is said in a line, so that the rest stands out.
std::string losses_summary(const formats::Format& format, Json losses) {
  Row usual;
  std::string changes;
  for (const auto& [name, what] : formats::Writer::usual_losses(format)) {
    if (!losses.contains(name)) continue;
    if (what != nullptr) {
      usual.emplace_back(what);
    } else {
      changes += fmt::format("; {} {}", text_of(losses[name]), name);
    }
    losses.erase(name);
  }
  std::string text = tally_summary("  lost: ", losses);
  if (usual.empty() && changes.empty()) return text;
  return fmt::format("  {} never holds: {}{}\n", format.name, fmt::join(usual, ", "), changes) +
         text;
}

std::string chess_summary(const Json& chess) {
  std::vector<Row> rows = {{"file", "format", "size", "positions", "fields"}};
  if (chess.contains("filter")) rows[0].insert(rows[0].end() - 1, "kept");
  uint64_t bytes = 0;
  for (const Json& file : chess["files"]) {
    const std::string wrapping = text_of(file["wrapping"]);
    rows.push_back({text_of(file["name"]),
                    text_of(file["format"]) + (wrapping.empty() ? "" : " (" + wrapping + ")"),
                    size_text(file["bytes"]), text_of(file["positions"]),
                    fmt::format("{}", fmt::join(file["fields"].get<Row>(), ", "))});
    if (file.contains("delivered"))
      rows.back().insert(rows.back().end() - 1, percent(file["delivered"], file["positions"]));
    bytes += file["bytes"].get<uint64_t>();
  }
  const uint64_t positions = chess["positions"];
  if (rows.size() != 2)
    rows.push_back(
        {count_text(rows.size() - 1, "file"), "", size_text(bytes), count_text(positions)});
  std::string text = table(rows, chess.contains("filter") ? "<<>>><" : "<<>><") +
                     dialects_summary(chess["files"]) + findings_summary(chess);
  if (positions == 0) return text;

  if (chess.contains("filter")) {
    const Json& filter = chess["filter"];
    rows = {{"rule", "removes", "of all", "of the rest"}};
    uint64_t left = positions;
    for (const Json& rule : filter["rules"]) {
      const uint64_t removed = rule["removed"];
      rows.push_back({text_of(rule["name"]), count_text(removed), percent(removed, positions),
                      percent(removed, left)});
      left -= removed;
    }
    rows.push_back(
        {"delivered", text_of(filter["delivered"]), percent(filter["delivered"], positions)});
    if (filter.contains("keep"))
      text += fmt::format("\nkeep: {}\n", filter["keep"].get<std::string>());
    text += "\n" + table(rows, "<>>>");
  }
  for (const char* name : {"piece_count", "ply", "score", "result"})
    text += histogram_summary(chess, name);
  return text + results_by_score(chess["histograms"]["score"]["bins"]);
}

std::string class_summary(const std::vector<uint64_t>& counts) {
  if (counts.empty()) return "";
  std::vector<Row> rows = {{"class", "points"}};
  for (size_t i = 0; i < counts.size(); ++i)
    rows.push_back({i + 1 == counts.size() ? "unlabelled" : std::to_string(i)});
  add_columns(std::span(rows).subspan(1), counts);
  return "\n" + table(rows, ">>><");
}

std::string arrays_summary(const Json& file) {
  const bool has_levels = file["kind"] == "NAG" || file["kind"] == "Data";
  std::string text;
  for (const Json& level : file["levels"]) {
    text += has_levels ? fmt::format("\nlevel {}: {}\n", text_of(level["number"]),
                                     count_text(level["nodes"], "node"))
                       : fmt::format("\n{}\n", count_text(level["nodes"], "group"));
    std::vector<Row> rows;
    for (const Json& array : level["arrays"]) {
      rows.push_back({"", text_of(array["name"]), text_of(array["dtype"]),
                      fmt::format("{}", array["shape"].get<std::vector<uint64_t>>())});
    }
    text += table(rows, "<<<<");
  }
  return text;
}

// Every level counts the same points, so the lowest that has classes speaks for its file.
void add_classes(std::vector<std::vector<uint64_t>>& sums, const Json& file) {
  for (const Json& level : file["levels"]) {
    const Json& counts = level["class_counts"];
    if (counts.empty()) continue;
    auto sum = std::ranges::find(sums, counts.size(), [](const auto& one) { return one.size(); });
    if (sum == sums.end()) sum = sums.emplace(sum, counts.size());
    for (size_t i = 0; i < counts.size(); ++i) (*sum)[i] += counts[i].get<uint64_t>();
    return;
  }
}

std::string clusters_summary(const Json& files) {
  std::vector<Row> rows = {{"file", "kind", "generation", "loaded", "nodes by level"}};
  std::vector<std::vector<uint64_t>> classes;  // one sum for each number of classes
  for (const Json& file : files) {
    Row nodes;
    for (const Json& level : file["levels"]) nodes.push_back(text_of(level["nodes"]));
    const std::string batch =
        file["batch_size"] == 0 ? "" : " batch of " + text_of(file["batch_size"]);
    rows.push_back({text_of(file["name"]), text_of(file["kind"]) + batch,
                    text_of(file["generation"]), size_text(file["loaded_bytes"]),
                    fmt::format("{}", fmt::join(nodes, " / "))});
    add_classes(classes, file);
  }
  std::string text = table(rows, "<<<><");
  if (files.size() == 1) text += arrays_summary(files[0]);
  for (const std::vector<uint64_t>& counts : classes) text += class_summary(counts);
  return text;
}

}  // namespace

Json json_of(const Findings& findings) {
  return {{"positions", findings.entries},
          {"faults", findings.faults},
          {"first_faults", findings.first_faults},
          {"notes", findings.notes}};
}

std::string inspection_summary(const Json& inspection) {
  Row sections;
  if (inspection.contains("chess")) sections.push_back(chess_summary(inspection["chess"]));
  if (inspection.contains("clusters"))
    sections.push_back(clusters_summary(inspection["clusters"]["files"]));
  return fmt::format("{}", fmt::join(sections, "\n"));
}

std::string export_summary(const Json& report) {
  const formats::Format& format = formats::format_named(text_of(report["format"]));
  std::string text = fmt::format("read {}\n", count_text(report["read"]["positions"], "position"));
  text += findings_summary(report["read"]);
  for (const Json& part : report["parts"]) {
    text += fmt::format("{}: {}, {} of {}\n", text_of(part["file"]),
                        count_text(part["positions"], "position"), size_text(part["bytes"]),
                        text_of(report["format"]));
    const Json& sources = part["sources"];
    for (size_t i = 0; sources.size() > 1 && i < sources.size(); ++i) {
      text += fmt::format("  {} from {}\n", text_of(sources[i]["positions"]),
                          text_of(report["sources"][i]["name"]));
    }
    text += losses_summary(format, part["losses"]);
  }
  const double usual = format.pawn;
  if (const double pawn = report.value("pawn", usual); std::abs(pawn - usual) > usual / 100) {
    text += fmt::format(
        "a pawn is {0:g} in these scores, and {1:g} in most {2}: read them with pawn={0:g}\n", pawn,
        usual, text_of(report["format"]));
  }
  return text;
}

}  // namespace sparsefeed::offline
