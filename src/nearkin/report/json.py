"""Results as JSON, under the library's field names."""

import dataclasses
import json
import math
from collections.abc import Mapping
from typing import Any


def fields_of(result: Any) -> dict[str, Any]:
    """Return a result's fields, without the evidence that only reports draw on."""
    return {f.name: getattr(result, f.name) for f in dataclasses.fields(result) if f.repr}


def json_line(fields: Mapping[str, Any]) -> str:
    """Return `fields` as one line of strict JSON in ASCII. NaN and infinity become null."""
    return json.dumps(_plain(fields), allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return _plain(fields_of(value))
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers, without waiting for its import
        return value.tolist() if value.dtype.kind in "biu" else _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
