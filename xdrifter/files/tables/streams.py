"""The bytes of a file, wherever it is and however it is compressed."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from tempfile import TemporaryFile
from typing import IO

import fsspec
import pyarrow as pa
from aiohttp import ClientError
from fsspec.compression import compr
from fsspec.utils import infer_compression

from xdrifter.locations import StorageOptions, shown, without_credentials
from xdrifter.tracks.refusal import reworded

type Source = str | os.PathLike[str]

_DAMAGE = (EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


@contextmanager
def opened(source: Source, storage_options: StorageOptions) -> Iterator[IO[bytes]]:
    """Open a file, and put its name on every error that reading it raises."""
    name = shown(source)
    try:
        filesystem, path = fsspec.url_to_fs(os.fspath(source), **(storage_options or {}))
        with ExitStack() as stack:
            if "http" in filesystem.protocol:
                # ERDDAP and many other servers cannot send part of a file, so fetch it whole.
                file: IO[bytes] = stack.enter_context(TemporaryFile())
                filesystem.get_file(path, file)
                file.seek(0)
            else:
                file = stack.enter_context(filesystem.open(path, "rb"))
            packing = infer_compression(name) or infer_compression(path.partition("?")[0])
            yield stack.enter_context(compr[packing](file, mode="r"))
    except FileNotFoundError:
        raise FileNotFoundError(f"{name} does not exist.") from None
    except _DAMAGE as error:
        raise ValueError(
            f"Cannot read {name}: it is truncated or damaged ({error}). Fetch it again."
        ) from None
    except Exception as error:  # Each file system has its own exceptions.
        cause = without_credentials(error, [source])
        expected = isinstance(error, OSError | ValueError | ClientError | pa.ArrowException)
        if not expected and cause == str(error):
            raise
        raise reworded(error, f"Cannot read {name}: {cause}") from None


class Text:
    """A text file in any encoding, read as UTF-8."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size).encode()

    def readline(self) -> bytes:
        return self._file.readline().encode()

    def go_to_line(self, number: int) -> None:
        self._file.seek(0)
        for _ in range(number):
            self._file.readline()


@contextmanager
def opened_text(source: Source, storage_options: StorageOptions, encoding: str) -> Iterator[Text]:
    """Open text. A byte outside the encoding is spelled out, so that distinct ids stay distinct."""
    with (
        opened(source, storage_options) as file,
        io.TextIOWrapper(file, encoding, errors="backslashreplace", newline="") as text,
    ):
        yield Text(text)


def line_blocks(file: IO[bytes] | Text, size: int) -> Iterator[bytes]:
    """Yield the rest of a file in blocks of whole lines, about `size` bytes each."""
    while block := file.read(size):
        block += file.readline()
        # An odd number of quotes means that the cut fell inside a field of several lines.
        if b'"' in block and block.count(b'"') % 2:
            for line in islice(iter(file.readline, b""), 100):
                block += line
                if line.count(b'"') % 2:
                    break
        yield block
