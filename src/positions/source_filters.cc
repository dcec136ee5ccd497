#include "positions/source_filters.h"

namespace sparsefeed::positions {
namespace {

template <class Make>
SourceTables tables_of(std::span<const SourceFilter> filters, const Make& make) {
  SourceTables tables;
  std::shared_ptr<const filter::FilterTables> common;
  for (const auto& [settings, is_own] : filters) {
    const bool is_common = !is_own && !settings.own.names_source();
    if (is_common && common && common->settings().games == settings.games) {
      tables.push_back(common);
      continue;
    }
    tables.push_back(std::make_shared<filter::FilterTables>(make(settings, tables.size())));
    if (is_common) common = tables.back();
  }
  return tables;
}

}  // namespace

SourceTables calibration_tables(std::span<const SourceFilter> filters) {
  return tables_of(filters, [](const filter::Settings& settings, size_t /*source*/) {
    return filter::FilterTables::for_calibration(settings);
  });
}

SourceTables balanced_tables(std::span<const SourceFilter> filters,
                             std::span<const SourceSample> samples) {
  std::vector<SourceSample> together;
  for (size_t i = 0; i < filters.size(); ++i) {
    if (!filters[i].is_own) together.push_back(samples[i]);
  }
  const filter::Histogram pooled = pool_histograms(together);
  return tables_of(filters, [&](const filter::Settings& settings, size_t source) {
    return filter::FilterTables(
        settings, filters[source].is_own ? pool_histograms(samples.subspan(source, 1)) : pooled);
  });
}

}  // namespace sparsefeed::positions
