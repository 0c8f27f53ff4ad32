"""The folder of an encoder: its arrays, its settings and its audit."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from pearlkit.errors import UserError
from pearlkit.hiding.clusters import Evidence
from pearlkit.hiding.coordinates import Coordinates
from pearlkit.hiding.encoder import Clusters, Encoder
from pearlkit.hiding.eraser import FOLDS, Eraser
from pearlkit.hiding.inputs import TableInputs, inputs_from_json
from pearlkit.store import formats
from pearlkit.store.folders import claim
from pearlkit.store.formats import Document, read_json, write_json
from pkernel.erasure import Flow

CONFIG, ENCODER, AUDIT = "config.json", "encoder.safetensors", "audit.json"


class Saved(NamedTuple):
    encoder: Encoder | Eraser
    audit: Document
    config: Document


def claim_folder(folder: Path, config: Document) -> contextlib.AbstractContextManager[None]:
    return claim(folder, config, CONFIG, last_output=AUDIT)


def write(folder: Path, saved: Saved) -> None:
    """The audit goes last, since it marks the folder as finished."""
    write_json(folder / CONFIG, "config", saved.config)
    _write_encoder(folder / ENCODER, saved.encoder)
    write_json(folder / AUDIT, "audit", saved.audit)


def read(folder: Path) -> Saved:
    """What `hide` wrote, or the encoder within a release."""
    for each in (folder, folder / "encoder", folder / "public/encoder"):
        if (each / ENCODER).exists() and (each / AUDIT).exists():
            audit, config = read_json(each / AUDIT, "audit"), read_json(each / CONFIG, "config")
            return Saved(_read_encoder(each / ENCODER), audit, config)
    raise UserError(f"{folder} holds no encoder. Name the folder that `hide` wrote.")


def _write_encoder(path: Path, encoder: Encoder | Eraser) -> None:
    document: Document = {"inputs": encoder.inputs.to_json(), "classes": encoder.classes}
    arrays = formats.flatten(encoder.variables)
    if isinstance(encoder, Eraser):
        document |= {"method": "flow", "names": encoder.coordinates.names}
        arrays |= formats.flatten({"flow": encoder.flow}) | {
            "signs": encoder.signs,
            "weights": encoder.coordinates.weights,
            "centre": encoder.coordinates.centre,
            "secret": np.frombuffer(encoder.secret, np.uint8),
            "codebook": encoder.codebook,
        }
    else:
        document |= {"method": "cells"}
        arrays |= {
            "contrasts": encoder.evidence.contrasts,
            "weights": encoder.clusters.weights,
            "chances": encoder.clusters.probabilities,
        }
    formats.write_arrays(path, "encoder", document, arrays)


def _read_encoder(path: Path) -> Encoder | Eraser:
    document, arrays = formats.read_arrays(path, "encoder")
    encoder: Encoder | Eraser
    with formats.reading(path, "encoder"):
        inputs, classes = inputs_from_json(document["inputs"]), tuple(document["classes"])
        if document["method"] == "flow" and isinstance(inputs, TableInputs):
            coordinates = Coordinates(
                arrays.pop("weights"), arrays.pop("centre"), document["names"]
            )
            signs, secret, codebook = map(arrays.pop, ("signs", "secret", "codebook"))
            rest = signs, coordinates, secret.tobytes(), _pop_flow(arrays), codebook
            encoder = Eraser(inputs, classes, [], *rest)
        else:
            clusters = Clusters(arrays.pop("weights"), arrays.pop("chances"))
            encoder = Encoder(inputs, classes, {}, Evidence(arrays.pop("contrasts")), clusters)
    example = np.zeros((1, *inputs.shape), np.float32)
    form = jax.eval_shape(encoder.predictor.init, jax.random.key(0), example)
    form = [form] * FOLDS if isinstance(encoder, Eraser) else form
    variables: Any = formats.unflatten(path, arrays, form)
    return dataclasses.replace(encoder, variables=variables)


def _pop_flow(arrays: dict[str, Any]) -> Flow:
    layers = [(arrays.pop(f"flow/layers/{i}/0"), arrays.pop(f"flow/layers/{i}/1")) for i in (0, 1)]
    return Flow(layers, *(arrays.pop(f"flow/{name}") for name in Flow._fields[1:]))
