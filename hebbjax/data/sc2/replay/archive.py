"""The MPQ archive that a replay is, and unpacking its streams within the limits."""

import bz2
import io
import itertools
import struct
import zlib
from pathlib import Path
from typing import Any

lazy import sc2reader

from hebbjax.data.sc2.replay import limits
from hebbjax.errors import InputError
from hebbjax.files import is_dangling

REPLAY_SUFFIX = ".SC2Replay"

_MAGIC = b"MPQ\x1b"
_IN_ONE_PIECE = 0x01000000
_SMALLEST_SECTOR = 512
# A packed piece starts with the archive's byte for its method, and then that method's signature.
_BZIP2, _ZLIB = b"\x10B", b"\x02x"


def read_file(path: Path) -> bytes:
    """A whole replay's bytes. Raises `InputError` for any other file."""
    try:
        if is_dangling(path):
            raise InputError("it is a link to something that is missing")
        if path.exists() and not path.is_file():
            raise InputError("it is not a file")
        with path.open("rb") as file:
            content = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from error
    if not content:
        raise InputError("it is empty")
    if not content.startswith(_MAGIC):
        raise InputError("it is not a StarCraft II replay")
    if len(content) > limits.MAX_FILE_BYTES:
        raise InputError(f"it is over the limit of {limits.MAX_FILE_BYTES >> 20} MiB for a replay")
    # The first header says where the archive starts, and the archive's says how long it is.
    start = int.from_bytes(content[8:12], "little")
    length = int.from_bytes(content[start + 8 : start + 12], "little")
    if len(content) < start + max(length, 12):
        raise InputError(f"it is truncated after {len(content):,} bytes")
    return content


class Archive:
    """The streams of one replay. `file` is sc2reader's replay, with only its version loaded."""

    def __init__(self, content: bytes) -> None:
        # Checked first, as the MPQ reader decrypts and decodes as much as these headers state.
        start, description = struct.unpack_from("<2I", content, 8)
        limits.check_description(description)
        if start < description:
            raise InputError("it is damaged: its headers overlap")
        if max(struct.unpack_from("<2I", content, start + 24)) > (
            most := limits.MAX_ARCHIVE_ENTRIES
        ):
            raise InputError(f"its archive has over the limit of {most:,} entries")
        self.file = sc2reader.resources.Replay(
            io.BytesIO(content), load_level=0, engine=None, debug=False
        )
        self._mpq = self.file.archive
        if b"StarCraft II" not in self._mpq.header["user_data_header"]["content"]:
            raise InputError("it is not a StarCraft II replay")
        limits.check_unpacked(max(block.size for block in self._mpq.block_table))
        limits.check_times([self.file.frames])

    def description(self, stream: str) -> dict[str, Any]:
        # Anonymized files keep only the backup of their details and lobby.
        content = self.unpack(stream) or self.unpack(f"{stream}.backup")
        limits.check_description(len(content))
        return self.reader(stream)(content, self.file)

    def reader(self, stream: str) -> Any:
        """sc2reader's decoder of `stream`, for this replay's build."""
        readers = self.file.registered_readers[stream]
        return next(reader for applies, reader in readers if applies(self.file))

    def unpack(self, stream: str) -> bytes:
        """The archive's own reader has no bound, and a stream's stated size may be false."""
        if not self.has(stream):
            return b""
        block = self._mpq.block_table[self._mpq.get_hash_table_entry(stream).block_table_index]
        self._mpq.file.seek(self._mpq.header["offset"] + block.offset)
        packed = self._mpq.file.read(block.archived_size)
        if block.flags & _IN_ONE_PIECE:
            return _unpack_piece(packed, 0)
        sectors = len(
            range(0, block.size, _SMALLEST_SECTOR << self._mpq.header["sector_size_shift"])
        )
        content = bytearray()
        offsets = sorted(struct.unpack_from(f"<{sectors + 1}I", packed))
        for start, end in itertools.pairwise(offsets):
            content += _unpack_piece(packed[start:end], len(content))
        return bytes(content)

    def has(self, stream: str) -> bool:
        entry = self._mpq.get_hash_table_entry(stream)
        return entry is not None and self._mpq.block_table[entry.block_table_index].size > 0


def _unpack_piece(piece: bytes, used: int) -> bytes:
    """Unpacks the part of a stream that follows its first `used` bytes."""
    if piece[:2] in (_BZIP2, _ZLIB):
        unpacker = bz2.BZ2Decompressor() if piece[:2] == _BZIP2 else zlib.decompressobj()
        piece = unpacker.decompress(piece[1:], limits.MAX_FILE_BYTES + 1 - used)
        if not unpacker.eof and used + len(piece) <= limits.MAX_FILE_BYTES:
            raise EOFError
    limits.check_unpacked(used + len(piece))
    return piece
