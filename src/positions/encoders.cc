#include "positions/encoders.h"

#include <algorithm>

#include "formats/records/bullet_record.h"

namespace sparsefeed::positions {
namespace {

using Slices = std::span<const PositionEncoder::Items>;

constexpr uint64_t kOriginBytes = 12;

std::vector<const chess::Record*> records_in(Slices slices) {
  std::vector<const chess::Record*> records;
  for (const auto& [slice, window] : slices) {
    records.resize(records.size() + slice.count);
    const auto handles = std::span(window.order).subspan(slice.begin, slice.count);
    const auto added = std::span(records).last(slice.count);
    for (size_t i = 0; i < handles.size(); ++i) added[i] = window.record_of(handles[i]);
  }
  return records;
}

// Calls `visit` with each record's block, and its place among that block's records.
void for_each_origin(Slices slices, const auto& visit) {
  for (const auto& [slice, window] : slices) {
    for (const auto handle : std::span(window.order).subspan(slice.begin, slice.count)) {
      const PositionWindow::Block& block = window.block_of(handle);
      visit(block, static_cast<size_t>(window.record_of(handle) - block.records.data()));
    }
  }
}

void add_origins(Slices slices, size_t size, Arrays& arrays) {
  Array array = Array::of<uint32_t>({size, 3});
  uint32_t* next = array.values<uint32_t>().data();
  for_each_origin(slices, [&](const PositionWindow::Block& block, size_t place) {
    if (block.entries.empty())
      fail(ErrorKind::kInvalidArgument, "the order_key is that of a stream without origins");
    next = std::ranges::copy(std::array{block.file, block.index, block.entries[place]}, next).out;
  });
  arrays.push_back({"origins", std::move(array)});
}

class FenEncoder final : public PositionEncoder {
 public:
  explicit FenEncoder(bool origins) : origins_(origins) {}

  std::string key() const override { return fmt::format("fens {}", origins_); }
  formats::Needs needs() const override { return {{{chess::Field::kPly}, "the batch's FENs"}}; }

  uint64_t batch_bytes(const PositionOrder& /*order*/, uint64_t items) const override {
    return items * (72 + (origins_ ? kOriginBytes : 0));
  }

  Arrays encode(const PositionOrder& /*order*/, Slices slices) const override {
    const std::vector<const chess::Record*> records = records_in(slices);
    Arrays arrays = features::build_text_batch(records);
    if (origins_) add_origins(slices, records.size(), arrays);
    return arrays;
  }

 private:
  bool origins_;
};

class BulletEncoder final : public PositionEncoder {
 public:
  explicit BulletEncoder(bool origins) : origins_(origins) {}

  std::string key() const override { return fmt::format("bullet {}", origins_); }
  formats::Needs needs() const override { return {}; }

  uint64_t batch_bytes(const PositionOrder& /*order*/, uint64_t items) const override {
    return items * (sizeof(formats::BulletRecord) + (origins_ ? kOriginBytes : 0));
  }

  Arrays encode(const PositionOrder& /*order*/, Slices slices) const override {
    const std::vector<const chess::Record*> records = records_in(slices);
    Array array = Array::of<uint8_t>({records.size(), sizeof(formats::BulletRecord)});
    formats::to_bullet(records, array.bytes());
    Arrays arrays = {{"records", std::move(array)}};
    if (origins_) add_origins(slices, records.size(), arrays);
    return arrays;
  }

 private:
  bool origins_;
};

class FeatureEncoder final : public PositionEncoder {
 public:
  FeatureEncoder(features::BatchLayout layout, bool origins)
      : layout_(std::move(layout)), origins_(origins) {}

  std::string key() const override {
    return fmt::format("{} {} {} {} {}{}", layout_.features.key(), layout_.side_to_move_first,
                       layout_.output_buckets, layout_.boards, origins_, layout_.columns.key());
  }

  formats::Needs needs() const override {
    formats::Needs all;
    for (const auto& column : layout_.columns.list())
      all.push_back(formats::need_of(*column.expression));
    return all;
  }

  uint64_t batch_bytes(const PositionOrder& /*order*/, uint64_t items) const override {
    return items * (bytes_per_row(layout_) + (origins_ ? kOriginBytes : 0));
  }

  Arrays encode(const PositionOrder& /*order*/, Slices slices) const override {
    const std::vector<const chess::Record*> records = records_in(slices);
    Arrays arrays = features::build_batch(layout_, records);
    std::vector<uint8_t> sources;
    if (layout_.columns.names_source()) {
      for_each_origin(slices, [&](const PositionWindow::Block& block, size_t /*place*/) {
        sources.push_back(block.source);
      });
    }
    std::ranges::move(layout_.columns.build(records, sources), std::back_inserter(arrays));
    if (origins_) add_origins(slices, records.size(), arrays);
    return arrays;
  }

 private:
  features::BatchLayout layout_;
  bool origins_;
};

}  // namespace

std::shared_ptr<const PositionEncoder> feature_encoder(features::BatchLayout layout, bool origins) {
  layout.validate();
  return std::make_shared<FeatureEncoder>(std::move(layout), origins);
}

std::shared_ptr<const PositionEncoder> fen_encoder(bool origins) {
  return std::make_shared<FenEncoder>(origins);
}

std::shared_ptr<const PositionEncoder> bullet_encoder(bool origins) {
  return std::make_shared<BulletEncoder>(origins);
}

// Real positions have some twenty features per block, and twice that in a factorized one.
uint64_t bytes_per_row(const features::BatchLayout& layout) {
  uint64_t indices = 0;
  for (const features::FeatureBlock& block : layout.features.blocks()) {
    // A user's table may count every pair.
    const bool is_large =
        block.name.ends_with('^') || (layout.features.has_tables() && block.width > 32);
    indices += is_large ? std::max(44, block.width / 2) : 22;
  }
  return 8 * (1 + layout.columns.list().size()) + (layout.boards ? 64 : 0) +
         (layout.features.is_wide() ? 8 : 4) * indices;
}

}  // namespace sparsefeed::positions
