#include "stream/positions/position_stream.h"

#include <algorithm>

#include "stream/single_batch.h"

namespace sparsefeed::stream {
namespace {

// Real positions have some twenty features per block, and twice that in a factorized one.
uint64_t bytes_per_row(const features::BatchLayout& layout) {
  uint64_t indices = 0;
  for (const features::Block& block : layout.features.blocks())
    indices += block.name.ends_with('^') ? 44 : 22;
  return 8 + 2 * sizeof(uint16_t) * indices;
}

std::vector<const chess::Record*> records_in(std::span<const SliceContents> slices) {
  std::vector<const chess::Record*> records;
  for (const auto& [slice, window] : slices) {
    const auto part = std::span(static_cast<const PositionWindow&>(*window).order)
                          .subspan(slice.begin, slice.count);
    records.insert(records.end(), part.begin(), part.end());
  }
  return records;
}

class FenEncoder final : public Encoder {
 public:
  std::string key() const override { return "fens"; }
  uint64_t batch_bytes(const Order& /*order*/, uint64_t items) const override { return items * 72; }
  Arrays encode(const Order& /*order*/, std::span<const SliceContents> slices) const override {
    return features::build_text_batch(records_in(slices));
  }
};

class FeatureEncoder final : public Encoder {
 public:
  explicit FeatureEncoder(features::BatchLayout layout) : layout_(std::move(layout)) {}

  std::string key() const override {
    return fmt::format("{} {} {}", layout_.features.key(), layout_.side_to_move_first,
                       layout_.output_buckets);
  }

  uint64_t batch_bytes(const Order& /*order*/, uint64_t items) const override {
    return items * bytes_per_row(layout_);
  }

  Arrays encode(const Order& /*order*/, std::span<const SliceContents> slices) const override {
    return features::build_batch(layout_, records_in(slices));
  }

 private:
  features::BatchLayout layout_;
};

void validate(const PositionOrderSettings& settings) {
  validate(settings.sources);
  settings.filter.validate();
  if (settings.shuffle_window == 0 ||
      settings.shuffle_window > PositionOrderSettings::kMaxShuffleWindow) {
    fail(ErrorKind::kInvalidArgument, "shuffle_window is {}; it must be from 1 to {}",
         settings.shuffle_window, PositionOrderSettings::kMaxShuffleWindow);
  }
  if (settings.sources.size() > 1 && !(settings.cyclic && settings.shuffle)) {
    fail(ErrorKind::kInvalidArgument,
         "weights need a cyclic, shuffled stream; to read each file once or in order, give a list");
  }
}

Identity identity_of(const PositionOrderSettings& settings) {
  Identity identity{.order_version = kPositionOrderVersion,
                    .settings = {{"kind", "positions"},
                                 {"seed", std::to_string(settings.seed)},
                                 {"cyclic", settings.cyclic ? "true" : "false"},
                                 {"shuffle", settings.shuffle ? "true" : "false"},
                                 {"shuffle_window", std::to_string(settings.shuffle_window)}}};
  for (const auto& [name, value] : settings.filter.describe())
    identity.settings["filter." + name] = value;
  return identity;
}

BlockList list_blocks(std::vector<ListedFile> listed, const Source& source,
                      const std::optional<Part>& part, std::vector<std::string>& warnings) {
  const auto is_empty = [](const ListedFile& file) { return file.stamp.size == 0; };
  if (const size_t empty = std::ranges::count_if(listed, is_empty); empty > 0) {
    const std::string message = std::ranges::find_if(listed, is_empty)->location.name +
                                ": the file is empty" +
                                (empty > 1 ? fmt::format(", and so are {} more", empty - 1) : "");
    if (empty == listed.size()) throw Error(ErrorKind::kDamaged, message);
    warnings.push_back(message);
  }
  std::vector<PositionFile> files;
  files.reserve(listed.size());
  for (ListedFile& file : listed) {
    const formats::Format& format = formats::detect_format(file.open());
    files.push_back({std::move(file), &format});
  }
  BlockList blocks(std::move(files), part);
  if (blocks.size() == 0) {
    fail(ErrorKind::kMismatch,
         "the part {} of {} is empty: parts are made of whole 1 MiB blocks, so it needs more data "
         "or a larger share",
         part->name, name_of(source));
  }
  return blocks;
}

Opening open(const Roots& roots, const PositionOrderSettings& settings,
             const std::optional<Identity>& resume) {
  FileList list(roots,
                {settings.sources, settings.part, settings.shuffle, identity_of(settings), resume});
  auto sources = std::make_shared<std::vector<BlockList>>();
  for (size_t i = 0; i < list.sources.size(); ++i) {
    sources->push_back(
        list_blocks(std::move(list.sources[i]), settings.sources[i], settings.part, list.warnings));
  }
  return {std::move(list.key), std::move(list.identity), std::move(list.warnings),
          [settings, sources] { return position_order_job(settings, sources); }};
}

}  // namespace

std::shared_ptr<const Encoder> feature_encoder(features::BatchLayout layout) {
  layout.validate();
  return std::make_shared<FeatureEncoder>(std::move(layout));
}

std::shared_ptr<const Encoder> fen_encoder() { return std::make_shared<FenEncoder>(); }

Spec position_stream(const Roots& roots, PositionOrderSettings settings,
                     std::shared_ptr<const Encoder> encoder, const Reading& reading,
                     std::optional<Identity> resume) {
  validate(settings);
  reading.batching.validate();
  return {.open = [&roots, settings = std::move(settings),
                   resume = std::move(resume)] { return open(roots, settings, resume); },
          .encoder = std::move(encoder),
          .reading = reading};
}

Spec fen_batch(std::vector<std::string> fens, features::BatchLayout layout) {
  layout.validate();
  if (fens.size() > kMaxFens) {
    fail(ErrorKind::kLimit, "there are {} FENs; send at most {} in one call", fens.size(),
         kMaxFens);
  }
  const auto shared = std::make_shared<std::vector<std::string>>(std::move(fens));
  return single_batch([shared, layout = std::move(layout)] {
    return SingleBatch{shared->size() * bytes_per_row(layout), [shared, layout] {
                         return features::build_batch_from_fens(layout, *shared);
                       }};
  });
}

}  // namespace sparsefeed::stream
