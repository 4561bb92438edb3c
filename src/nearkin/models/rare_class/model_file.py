"""The model's file: one JSON object. docs/nightly.md has its keys, and what they reveal."""

import hashlib
import json
from pathlib import Path
from typing import Any

from nearkin.errors import DAMAGE, InputError
from nearkin.models.rare_class.drift import Histogram
from nearkin.models.rare_class.model import RareClassModel
from nearkin.models.rare_class.text_features import TextFeatures
from nearkin.models.rare_class.trees import Trees
from nearkin.models.rules.rule import Rule
from nearkin.schema.columns import text_places
from nearkin.schema.schema import schema_fields, schema_from_fields

FORMAT, VERSION = "nearkin-model", 1
MOST_BYTES = 100_000_000
_PAST_THE_LIMIT = f"is past the limit of {MOST_BYTES // 10**6} MB"


def model_text(model: RareClassModel) -> str:
    """Return the file's content, with a line for each key."""
    trees, *prior = (forest.to_lists() for forest in model.forests)
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "confirmed": model.confirmed,
        "rejected": model.rejected,
        "rule": model.rule.to_lists(),
        **schema_fields(model.schema),
        "shortened": model.shortened,
        "importances": model.importances,
        "histograms": {place: each.to_dict() for place, each in model.histograms.items()},
        "exceptions": model.exceptions,
        "texts": [text.to_dict() for text in model.texts.values()],
        "trees": trees,
        "prior": prior[0] if prior else None,
    }
    fields["sha256"] = _checksum(json.dumps(fields, allow_nan=False, default=str))
    encode = json.JSONEncoder(separators=(",", ":"), default=str).encode
    text = "{" + ",\n".join(f'"{key}":{encode(value)}' for key, value in fields.items()) + "}\n"
    if len(text) > MOST_BYTES:
        raise InputError(f"The model {_PAST_THE_LIMIT} for its file.")
    return text


def read_model_file(path: Path) -> RareClassModel:
    """Read a model's file. Nothing in it is run, and every index in it is checked."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from error
    if f'"{FORMAT}"'.encode() not in content:
        raise InputError(f"{path} is not a saved review or a model's file.")
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} {_PAST_THE_LIMIT} for a model's file.")
    try:
        fields = json.loads(content)
        if (version := fields["version"]) == VERSION:
            return _model_of(fields, content)
    except DAMAGE as error:
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"The model {path} is damaged: {why}. Write it again.") from error
    raise InputError(
        f"The model {path} has format {version!r}, and this nearkin reads format {VERSION}. "
        "Upgrade nearkin."
    )


def _model_of(fields: Any, content: bytes) -> RareClassModel:
    if fields["sha256"] != _checksum(content):
        raise ValueError("its checksum does not match")
    schema = schema_from_fields(fields)
    places = range(len(schema.extended_columns))
    features = map(TextFeatures.from_dict, fields["texts"])
    texts = dict(zip(text_places(schema.columns), features, strict=True))
    width = len(places) + sum(text.width for text in texts.values())
    forests = [fields["trees"], fields["prior"]] if fields["prior"] else [fields["trees"]]
    histograms = {places[int(p)]: Histogram.from_dict(h) for p, h in fields["histograms"].items()}
    return RareClassModel(
        schema=schema,
        texts=texts,
        forests=[Trees.from_lists(trees, width) for trees in forests],
        exceptions={int(digest): float(said) for digest, said in fields["exceptions"].items()},
        rule=Rule.from_lists(fields["rule"]),
        importances={places[int(p)]: float(loss) for p, loss in fields["importances"].items()},
        histograms=histograms,
        confirmed=int(fields["confirmed"]),
        rejected=int(fields["rejected"]),
        shortened=tuple(fields["shortened"]),
    )


def _checksum(text: str | bytes) -> str:
    """Of the values, so that a tool may indent the file, sort its keys or write 1.0 as 1."""
    fields = json.loads(text, parse_int=float)
    fields.pop("sha256", None)
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
