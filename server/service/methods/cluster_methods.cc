#include <algorithm>

#include "clusters/streams/loads.h"
#include "clusters/streams/minibatch_stream.h"
#include "clusters/streams/tile_stream.h"
#include "server/service/methods/methods.h"
#include "server/service/methods/requests.h"
#include "sparsefeed/v1/clusters.pb.h"

namespace sparsefeed::server {
namespace {

const std::string& path_in(const auto& message) {
  return message.raw_path().empty() ? message.path() : message.raw_path();
}

template <class T>
std::optional<T> if_set(bool is_set, T value) {
  return is_set ? std::optional(value) : std::nullopt;
}

clusters::Index to_index(const v1::Index& index) {
  switch (index.kind_case()) {
    case v1::Index::kList:
      return clusters::IndexList(index.list().positions().begin(), index.list().positions().end());
    case v1::Index::kSlice: {
      const v1::Index::Slice& slice = index.slice();
      return clusters::Slice{if_set(slice.has_start(), slice.start()),
                             if_set(slice.has_stop(), slice.stop()),
                             slice.has_step() ? slice.step() : 1};
    }
    case v1::Index::kMask:
      return clusters::Mask{{index.mask().begin(), index.mask().end()}};
    case v1::Index::KIND_NOT_SET:
      break;
  }
  return clusters::Everything{};
}

std::optional<clusters::CsrKind> to_kind(v1::ContainerRequest::Kind kind) {
  switch (kind) {
    case v1::ContainerRequest::KIND_CLUSTER:
      return clusters::CsrKind::kCluster;
    case v1::ContainerRequest::KIND_INSTANCES:
      return clusters::CsrKind::kInstances;
    case v1::ContainerRequest::KIND_GENERIC:
      return clusters::CsrKind::kGeneric;
    default:
      return std::nullopt;
  }
}

stream::ContainerPlace to_place(const v1::ContainerPlace& place,
                                std::optional<clusters::CsrKind> kind) {
  return {place.has_group() ? place.group() : "/", if_set(place.has_level(), place.level()), kind};
}

stream::TileReading to_tile_reading(const v1::NagReading& nag, const Catalog& catalog) {
  const auto keys = [](bool is_set, const v1::NagReading::Keys& given) {
    return if_set(is_set, std::vector<std::string>(given.names().begin(), given.names().end()));
  };
  return {.mapped = &catalog.mapped_tiles,
          .load = {.low = if_set(nag.has_low(), nag.low()),
                   .high = nag.has_high() ? nag.high() : -1,
                   .keys = keys(nag.has_keys(), nag.keys()),
                   .keys_low = keys(nag.has_keys_low(), nag.keys_low())},
          .preload = nag.preload()};
}

clusters::NodeIds node_ids_of(const v1::NagReading& nag) {
  return nag.node_ids() ? clusters::NodeIds::kAdd : clusters::NodeIds::kOmit;
}

clusters::SampleOptions to_sample_options(const v1::Sampling& given) {
  clusters::SampleOptions options{.node_size = given.node_size(),
                                  .drop_fraction = given.drop_fraction()};
  options.drop_fractions.assign(given.drop_fractions().begin(), given.drop_fractions().end());
  if (given.has_max_nodes()) options.max_nodes = given.max_nodes();
  if (given.has_points()) options.points = {given.points().n_min(), given.points().n_max()};
  if (given.has_crops()) {
    const v1::Sampling::Crops& crops = given.crops();
    options.crops = {crops.count(), crops.radius(), crops.cylinder()};
    if (crops.has_max_nodes()) options.crops->max_nodes = crops.max_nodes();
  }
  return options;
}

template <class Request>
stream::EpochSettings epochs_of(const Request& request, const Selection& selection) {
  return {.sources = selection.sources.list,
          .part = selection.part,
          .seed = request.seed(),
          .cyclic = !request.finite(),
          .shuffle = !request.unshuffled()};
}

Arrays serialize(const clusters::Description& description) {
  v1::Description message;
  message.set_kind(description.kind);
  message.set_generation(description.generation);
  message.set_batch_size(description.batch_size);
  message.set_bytes(description.byte_size);
  for (const clusters::Description::Level& level : description.levels) {
    v1::Description::Level& out = *message.add_levels();
    out.set_number(level.number);
    out.set_num_nodes(level.node_count);
    for (const std::string& key : level.keys) out.add_keys(key);
    out.mutable_class_counts()->Add(level.class_counts.begin(), level.class_counts.end());
    for (const auto& [name, dtype, shape] : level.arrays) {
      v1::Description::Array& array = *out.add_arrays();
      array.set_name(name);
      array.set_dtype(std::string(to_string(dtype)));
      array.mutable_shape()->Add(shape.begin(), shape.end());
    }
  }
  const std::string bytes = message.SerializeAsString();
  Array array = Array::of<uint8_t>({bytes.size()});
  std::ranges::copy(bytes, array.bytes().begin());
  return {{"description", array}};
}

}  // namespace

CallPlan stream_tiles(const std::string& request, const Catalog& catalog) {
  v1::TileStreamRequest wanted;
  parse_stream_request(request, wanted);
  const Selection selection = select(wanted, catalog.datasets);
  const stream::EpochSettings epochs = epochs_of(wanted, selection);
  const stream::TileBatching batching{
      .sampling = if_set(wanted.has_sampling(), to_sample_options(wanted.sampling())),
      .samples_per_batch = wanted.sampling().per_batch(),
      .pieces = if_set(wanted.has_pieces(), clusters::PieceOptions{wanted.pieces().max_points(),
                                                                   wanted.pieces().margin()}),
      .node_ids = node_ids_of(wanted.nag()),
      .collate = wanted.collate()};
  const stream::Reading reading = to_reading(wanted.reading());
  return {.spec = tile_stream(catalog.roots, epochs, to_tile_reading(wanted.nag(), catalog),
                              batching, reading, resumed_identity(wanted.reading())),
          .data = selection.name,
          .unit = "tiles",
          .sends_progress = wanted.reading().report_progress()};
}

CallPlan stream_clusters(const std::string& request, const Catalog& catalog) {
  v1::ClusterStreamRequest wanted;
  parse_stream_request(request, wanted);
  const Selection selection = select(wanted, catalog.datasets);
  stream::MinibatchSettings settings{epochs_of(wanted, selection),
                                     to_place(wanted.place(), clusters::CsrKind::kCluster)};
  if (wanted.has_shuffle_files()) settings.shuffle_files = wanted.shuffle_files();
  const stream::Reading reading = to_reading(wanted.reading());
  return {.spec = minibatch_stream(catalog.roots, settings, reading,
                                   resumed_identity(wanted.reading())),
          .data = selection.name,
          .unit = "clusters",
          .sends_progress = wanted.reading().report_progress()};
}

CallPlan load_container(const std::string& request, const Catalog& catalog) {
  v1::ContainerRequest wanted;
  parse_request(request, wanted);
  std::vector<stream::ContainerLoad> items;
  for (const v1::ContainerRequest::Item& item : wanted.items()) {
    items.push_back({path_in(item), to_place(item.place(), to_kind(wanted.read_as())),
                     to_index(item.index()), item.update_sub()});
  }
  return {.spec = load_containers(catalog.roots, std::move(items), wanted.collate()),
          .is_single = true};
}

CallPlan load_nag(const std::string& request, const Catalog& catalog) {
  v1::NagRequest wanted;
  parse_request(request, wanted);
  stream::NagLoad load{.reading = to_tile_reading(wanted.nag(), catalog),
                       .node_ids = node_ids_of(wanted.nag()),
                       .collate = wanted.collate()};
  for (const v1::NagRequest::Item& item : wanted.items()) {
    load.items.push_back({.path = path_in(item)});
    for (const v1::NagRequest::Step& step : item.select()) {
      load.items.back().steps.push_back({step.level(), to_index(step.index())});
    }
  }
  return {.spec = load_nags(catalog.roots, std::move(load)), .is_single = true};
}

CallPlan describe_hdf5(const std::string& request, const Catalog& catalog) {
  v1::DescribeRequest wanted;
  parse_request(request, wanted);
  const auto counts =
      wanted.count_classes() ? clusters::ClassCounts::kCount : clusters::ClassCounts::kSkip;
  return {.spec = stream::describe_file(catalog.roots, path_in(wanted), wanted.group(), counts,
                                        serialize),
          .is_single = true};
}

}  // namespace sparsefeed::server
