"""A file's bytes, decompressed a piece at a time. Its first bytes name the codec, whatever it is called."""

import gzip
import io
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import cramjam
import lzf  # type: ignore[import-not-found]
import zstandard

_PIECE = 64 * 1024
"""Small, because damage costs the whole piece that holds it."""
_LARGEST_BLOCK = 32 * 1024 * 1024
"""The most that Spark's block codecs write."""
_SNAPPY = b"\x82SNAPPY\0"


class Corrupt(Exception):
    """The compressed data is cut or damaged from here on."""


class _Rewound(io.RawIOBase):
    """Puts the first bytes back in front of a stream that can't seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1) -> bytes:
        head = self._head.read(size)
        return head + self._rest.read(size - len(head)) if len(head) < size else head


def decompress(head: bytes, rest: IO[bytes]) -> Iterator[bytes]:
    """`head` is what was already read from the stream: eight bytes or more."""
    stream: Any = _Rewound(head, rest)
    try:
        if head.startswith(b"\x28\xb5\x2f\xfd"):
            frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
            yield from iter(partial(frames.read, _PIECE), b"")
        elif head.startswith(b"\x1f\x8b"):
            yield from iter(partial(gzip.GzipFile(fileobj=stream).read1, _PIECE), b"")
        elif head.startswith(b"LZ4Block"):
            yield from _lz4(stream)
        elif head.startswith(_SNAPPY):
            yield from _snappy(stream)
        elif head.startswith(b"ZV"):
            yield from _lzf(stream)
        else:
            yield from iter(partial(stream.read, _PIECE), b"")
    except (
        zstandard.ZstdError,
        cramjam.DecompressionError,
        gzip.BadGzipFile,
        zlib.error,
        struct.error,
        EOFError,
    ) as error:
        raise Corrupt from error


def _block(stream: IO[bytes], size: int) -> bytes:
    if size > _LARGEST_BLOCK or len(block := stream.read(size)) < size:
        raise Corrupt
    return block


def _lz4(stream: IO[bytes]) -> Iterator[bytes]:
    """lz4-java's block stream, which is not the LZ4 frame format."""
    while header := stream.read(21):
        magic, method, stored, expanded, _checksum = struct.unpack("<8sBIII", header)
        if magic != b"LZ4Block" or expanded > _LARGEST_BLOCK:
            raise Corrupt
        block = _block(stream, stored)
        yield bytes(cramjam.lz4.decompress_block(block, output_len=expanded)) if method & 0x20 else block


def _snappy(stream: IO[bytes]) -> Iterator[bytes]:
    """snappy-java's stream, which is not Snappy's own framing."""
    while header := stream.read(4):
        if header == _SNAPPY[:4]:
            _block(stream, 12)
            continue
        block = _block(stream, int.from_bytes(header))
        if cramjam.snappy.decompress_raw_len(block) > _LARGEST_BLOCK:
            raise Corrupt
        yield bytes(cramjam.snappy.decompress_raw(block))


def _lzf(stream: IO[bytes]) -> Iterator[bytes]:
    while header := stream.read(5):
        magic, compressed, stored = struct.unpack(">2sBH", header)
        if magic != b"ZV":
            raise Corrupt
        if compressed:
            expanded = int.from_bytes(_block(stream, 2))
            yield _expand_lzf(_block(stream, stored), expanded)
        else:
            yield _block(stream, stored)


def _expand_lzf(block: bytes, size: int) -> bytes:
    try:
        expanded: bytes | None = lzf.decompress(block, size)
    except ValueError as error:
        raise Corrupt from error
    if expanded is None:
        raise Corrupt
    return expanded
