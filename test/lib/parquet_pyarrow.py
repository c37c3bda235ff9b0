"""Print Parquet files as pyarrow reads them, for test/t/parquet_write.pl.

Fails if a row group's statistics are not those of its values.
"""

import hashlib
import math
import struct
import sys

import pyarrow as pa
import pyarrow.parquet as pq

BOUND_BYTES = 64


def plain(column):
    """The values as they are stored, since Python's own times have a smaller range."""
    kind = column.type
    if pa.types.is_list(kind):
        elements = iter(plain(column.flatten()))
        return [None if n is None else [next(elements) for _ in range(n)] for n in column.value_lengths().to_pylist()]
    if isinstance(kind, pa.BaseExtensionType):
        return plain(column.storage)
    if pa.types.is_temporal(kind):
        return column.view(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
    return [value.encode() if isinstance(value, str) else value for value in column.to_pylist()]


def show(value, kind):
    if value is None:
        return "null"
    if isinstance(value, list):
        return "[" + ";".join(show(element, kind.value_type) for element in value) + "]"
    if isinstance(value, bytes):
        return hashlib.md5(value).hexdigest()
    if isinstance(value, float):
        packed = struct.pack(">f" if kind.bit_width == 32 else ">d", value)
        return "".join(f"{byte:08b}" for byte in packed)
    if pa.types.is_decimal(kind):
        return f"{value:f}"
    return str(value).lower()


def check_statistics(chunk, values, is_list):
    if is_list:
        values = [element for value in values for element in value or [None]]
    present = [value for value in values if value is not None]
    found = chunk.statistics
    name = chunk.path_in_schema
    assert chunk.num_values == len(values), name
    assert found.null_count == len(values) - len(present), name

    if not present or any(isinstance(value, float) and math.isnan(value) for value in present):
        assert not found.has_min_max, name
        return
    least, greatest = min(present), max(present)
    if isinstance(least, bytes) and max(len(least), len(greatest)) > BOUND_BYTES:
        if found.logical_type.type == "JSON":
            assert not found.has_min_max, name
        else:
            assert found.min is not None and found.max is not None, name  # decodes them
            assert found.min_raw <= least and found.max_raw >= greatest, name
    elif found.logical_type.type == "DECIMAL":
        assert (found.min, found.max) == (least, greatest), name
    else:
        assert (found.min_raw, found.max_raw) == (least, greatest), name


for path in sys.argv[1:]:
    file = pq.ParquetFile(path)
    for group in range(file.num_row_groups):
        shown = []
        for number, column in enumerate(file.read_row_group(group, use_threads=False).columns):
            values = plain(column.combine_chunks())
            check_statistics(file.metadata.row_group(group).column(number), values, pa.types.is_list(column.type))
            shown.append([show(value, column.type) for value in values])
        for row in zip(*shown):
            print("|".join(row))
