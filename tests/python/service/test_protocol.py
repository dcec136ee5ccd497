"""A client written from the comments in proto/ alone, at gRPC's default limits."""

import grpc
import numpy as np
import pytest

from sparsefeed.v1 import positions_pb2, stream_pb2


@pytest.fixture
def call(daemon):
    with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield lambda request, method="StreamPositions": channel.unary_stream(
            f"/sparsefeed.v1.Feed/{method}", response_deserializer=stream_pb2.Frame.FromString
        )(request)


def request_for(files):
    return positions_pb2.PositionStreamRequest(
        sources=[{"patterns": [str(files)]}],
        features={"names": "PP_3Wide+HalfKAv2"},
        reading={"batch_size": 100_000, "batch_limit": 1},
    )


def test_a_large_batch_arrives_in_small_frames(call, client, files):
    frames = call(request_for(files).SerializeToString())
    opened, header, *rest = (frame for frame in frames if not frame.HasField("warning"))
    data = b"".join(frame.data for frame in rest)
    assert len(data) == header.batch.size > 8 << 20
    assert max(len(frame.data) for frame in rest) == 1 << 20
    arrays = {a.name: np.ndarray(a.shape, a.dtype, data, a.offset) for a in header.batch.arrays}

    batch = next(client.positions(files, features="PP_3Wide+HalfKAv2", batch_size=100_000))
    offsets = np.tile([block.offset for block in opened.opened.features.blocks], header.batch.items)
    indices = arrays["second_indices"] + offsets.repeat(arrays["counts"].ravel())
    np.testing.assert_array_equal(indices, batch.black_indices[batch.black_indices >= 0])
    np.testing.assert_array_equal(arrays["score"], batch.score)


@pytest.mark.parametrize(
    ("suffix", "message"),
    [
        (b"\xff", "not a valid sparsefeed.v1.PositionStreamRequest"),
        (b"\xf8\x07\x01", "does not know field 127"),
        (b"\x52\x03\xf8\x07\x01", "field 127 of sparsefeed.v1.Reading"),
        (b"\x18\x09", "does not know value 9 for convention"),
    ],
)
def test_what_the_server_does_not_understand_is_refused(call, files, suffix, message):
    with pytest.raises(grpc.RpcError, match=message) as caught:
        list(call(request_for(files).SerializeToString() + suffix))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_an_unknown_method(call):
    with pytest.raises(grpc.RpcError, match="has no method") as caught:
        list(call(b"", "StreamImages"))
    assert caught.value.code() == grpc.StatusCode.UNIMPLEMENTED
