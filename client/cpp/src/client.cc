#include "sparsefeed/client.h"

#include "credentials.h"
#include "padding.h"
#include "reader.h"
#include "requests.h"
#include "sparsefeed/v1/service.pb.h"

namespace sparsefeed::client {
namespace {

using detail::RawBatch;

constexpr std::chrono::seconds kConnectTimeout{10};

void require(bool holds) {
  if (!holds) throw Error(Error::Code::kServer, "the server sent a batch whose arrays do not fit");
}

// Empty if the batch has no such array, or with `dtype` none of that type.
template <class T>
std::span<const T> view(const RawBatch& raw, std::string_view name, std::string_view dtype = {}) {
  for (const v1::BatchHeader::Array& array : raw.header.arrays()) {
    if (array.name() != name || (!dtype.empty() && array.dtype() != dtype)) continue;
    size_t count = 1;
    for (const uint64_t extent : array.shape()) count *= extent;
    require(array.offset() % alignof(T) == 0 && array.offset() <= raw.data->size() &&
            count <= (raw.data->size() - array.offset()) / sizeof(T));
    return {reinterpret_cast<const T*>(raw.data->data() + array.offset()), count};
  }
  return {};
}

std::vector<std::string_view> lines(std::span<const char> text) {
  std::vector<std::string_view> found;
  for (std::string_view rest(text.data(), text.size()); !rest.empty();) {
    const size_t end = rest.find('\n');
    require(end != std::string_view::npos);
    found.push_back(rest.substr(0, end));
    rest.remove_prefix(end + 1);
  }
  return found;
}

template <class T>
std::map<std::string, std::span<const T>> columns(const RawBatch& raw, std::string_view dtype) {
  constexpr std::string_view kPrefix = "columns/";
  std::map<std::string, std::span<const T>> found;
  for (const v1::BatchHeader::Array& array : raw.header.arrays()) {
    if (!array.name().starts_with(kPrefix) || array.dtype() != dtype) continue;
    const std::span<const T> values = view<T>(raw, array.name());
    require(values.size() == view<int16_t>(raw, "score").size());
    found[array.name().substr(kPrefix.size())] = values;
  }
  return found;
}

void decode(const RawBatch& raw, const v1::Opened& opened, Batch& batch) {
  batch = {.num_inputs = opened.features().inputs(),
           .width = opened.features().width(),
           .counts = view<uint8_t>(raw, "counts"),
           .first_indices = view<uint16_t>(raw, "first_indices", "uint16"),
           .second_indices = view<uint16_t>(raw, "second_indices", "uint16"),
           .values = view<uint8_t>(raw, "values"),
           .score = view<int16_t>(raw, "score"),
           .result = view<int8_t>(raw, "result"),
           .white_to_move = view<uint8_t>(raw, "white_to_move"),
           .piece_count = view<uint8_t>(raw, "piece_count"),
           .output_bucket = view<uint8_t>(raw, "output_bucket"),
           .memory = raw.data,
           .boards = view<int8_t>(raw, "boards"),
           .second_counts = view<uint8_t>(raw, "second_counts"),
           .second_values = view<uint8_t>(raw, "second_values"),
           .wide_first_indices = view<uint32_t>(raw, "first_indices", "uint32"),
           .wide_second_indices = view<uint32_t>(raw, "second_indices", "uint32"),
           .whole_columns = columns<int64_t>(raw, "int64"),
           .real_columns = columns<float>(raw, "float32")};
  for (const auto& block : opened.features().blocks())
    batch.block_offsets.push_back(block.offset());
  for (const detail::Side& side : {detail::Side::first(batch), detail::Side::second(batch)}) {
    require(side.counts.size() == batch.size() * batch.block_offsets.size() &&
            (side.values.empty() || side.values.size() == side.total()));
  }
  require(!batch.second_counts.empty() ||
          batch.second_indices.size() == batch.first_indices.size());
  require(batch.boards.empty() || batch.boards.size() == 64 * batch.size());
  for (const size_t size :
       {batch.result.size(), batch.white_to_move.size(), batch.piece_count.size()}) {
    require(size == batch.size());
  }
}

void decode(const RawBatch& raw, const v1::Opened& /*opened*/, FenBatch& batch) {
  batch = {lines(view<char>(raw, "fens")), lines(view<char>(raw, "moves")),
           view<int16_t>(raw, "score"),    view<uint16_t>(raw, "ply"),
           view<int8_t>(raw, "result"),    raw.data};
  for (const size_t size :
       {batch.moves.size(), batch.score.size(), batch.ply.size(), batch.result.size()}) {
    require(size == batch.size());
  }
}

std::unique_ptr<detail::Reader> open_stream(const std::shared_ptr<detail::Connection>& connection,
                                            const std::string& method, const StreamOptions& options,
                                            const Features* features = nullptr) {
  v1::PositionStreamRequest request = detail::to_request(options);
  if (features != nullptr) *request.mutable_features() = detail::to_request(*features);
  const bool begins_stage = options.adopt_changes && !options.resume.empty() &&
                            detail::adopt_changes(connection, method, request);
  // A limit counts from the start of its stage.
  if (begins_stage && options.limit) request.mutable_reading()->set_limit(*options.limit);
  return std::make_unique<detail::Reader>(connection, method, std::move(request), options.limit);
}

}  // namespace

template <class BatchType>
Stream<BatchType>::Stream(std::unique_ptr<detail::Reader> reader) : reader_(std::move(reader)) {}

template <class BatchType>
Stream<BatchType>::Stream(Stream&&) noexcept = default;

template <class BatchType>
Stream<BatchType>& Stream<BatchType>::operator=(Stream&&) noexcept = default;

template <class BatchType>
Stream<BatchType>::~Stream() = default;

template <class BatchType>
std::optional<BatchType> Stream<BatchType>::next() {
  const std::optional<RawBatch> raw = reader_->next();
  if (!raw) return std::nullopt;
  BatchType batch;
  decode(*raw, reader_->opened(), batch);
  return batch;
}

template <class BatchType>
std::string Stream<BatchType>::state() const {
  return reader_->state();
}

template <class BatchType>
std::chrono::duration<double> Stream<BatchType>::waited() const {
  return reader_->waited();
}

template <class BatchType>
void Stream<BatchType>::cancel() {
  reader_->cancel();
}

template class Stream<Batch>;
template class Stream<FenBatch>;

Client Client::connect(const std::string& address, const ConnectOptions& options) {
  auto connection =
      std::make_shared<detail::Connection>(address, detail::with_credentials(options),
                                           options.token.empty() ? detail::token_in_file : nullptr);
  std::string status;
  detail::Call(connection->channel, "GetStatus", "", kConnectTimeout).read(status);
  return Client(std::move(connection));
}

Client Client::local(const LocalOptions& options) {
  auto server = std::make_unique<detail::PrivateServer>(options);
  std::string address = server->address();
  // Nothing would start it again, but it hangs up on a trainer that has been suspended.
  ConnectOptions impatient{.reconnect_timeout = std::chrono::seconds(2),
                           .on_warning = options.on_warning};
  return Client(std::make_shared<detail::Connection>(std::move(address), std::move(impatient),
                                                     nullptr, std::move(server)));
}

const std::string& Client::address() const { return connection_->address; }

std::vector<Dataset> Client::datasets() const {
  std::string message;
  v1::DatasetList list;
  if (!detail::Call(connection_->channel, "ListDatasets", "", kConnectTimeout).read(message) ||
      !list.ParseFromString(message))
    throw Error(Error::Code::kServer, "the server gave no list of datasets");
  std::vector<Dataset> datasets;
  for (const v1::Dataset& listed : list.datasets()) {
    datasets.push_back({listed.name(), listed.description()});
    for (const v1::Source& source : listed.sources())
      datasets.back().sources.push_back(
          {{source.patterns().begin(), source.patterns().end()}, source.weight()});
  }
  return datasets;
}

Stream<Batch> Client::positions(const StreamOptions& options, const Features& features) const {
  return Stream<Batch>(open_stream(connection_, "StreamPositions", options, &features));
}

Stream<FenBatch> Client::fens(const StreamOptions& options) const {
  return Stream<FenBatch>(open_stream(connection_, "StreamFens", options));
}

uint64_t Client::join_job(const std::string& job, uint32_t rank) const {
  v1::JoinJobRequest request;
  request.set_job(job);
  request.set_rank(rank);
  const std::lock_guard lock(connection_->mutex);
  detail::Call& call =
      connection_->joins.emplace_back(connection_->channel, "JoinJob", request.SerializeAsString());
  std::string message;
  v1::Frame frame;
  if (!call.read(message) || !frame.ParseFromString(message) || !frame.has_opened()) {
    throw Error(Error::Code::kServer, "the server gave no seed for the job");
  }
  return frame.opened().job_seed();
}

}  // namespace sparsefeed::client
