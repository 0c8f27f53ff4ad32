"""A fitted chain with its schema, and its stored form."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pearl.tables import Chain, TooRareError, sampling
from pearlkit.errors import UserError
from pearlkit.inference.tilting import Tilt
from pearlkit.store import formats
from pearlkit.store.files import new_file
from pearlkit.synthesis.model import Clause, Conditions, class_index
from pearlkit.synthesis.sample_size import Size
from pearlkit.synthesis.tables.arrays import from_arrays
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.finishing import first_identifier, numbered, rounded, with_people
from pearlkit.synthesis.tables.stored_chain import chain_arrays, read_chain
from pearlkit.synthesis.tables.where import Wanted, for_chain, wanted_of
from pearlkit.table import Table, Values
from pearlkit.table.table import joined
from pearlkit.terminal import track

ENCODER_FOLDER = "encoder"
_MOST_IN_VAIN = 1_000_000  # Rows that are drawn in a row, and of which none is wanted.
_SHUFFLED = 20_000  # Among fewer rows, many would get their own target back.


class Hiding(NamedTuple):
    clusters: Callable[[Table], np.ndarray]  # Each row's, within which the target is shuffled.
    files: dict[str, bytes]  # Of its encoder's folder.


@dataclasses.dataclass(frozen=True)
class TableModel:
    domain: TableDomain
    chain: Chain
    hiding: Hiding | None = None
    tilt: Tilt | None = None

    @property
    def size(self) -> Size:
        return self.domain.size

    @property
    def unit(self) -> str | None:
        """The column that names people, if they have several rows."""
        return None

    def sample(
        self, rows: int, rng: np.random.Generator, label: str | None = None, where: Conditions = ()
    ) -> Iterator[Table]:
        """Blocks of rows. Its conditions are checked now, and not when the first is drawn."""
        if label is not None:
            label = self.domain.classes[class_index(self.domain.classes, label)]
            where = [*where, Clause(str(self.domain.schema.target), "=", label)]
        return self._blocks(rows, rng, wanted_of(where, self.domain.schema))

    def in_memory(
        self, rows: int, rng: np.random.Generator, label: str | None = None, where: Conditions = ()
    ) -> Any:
        self.size.check_memory(rows)
        return self.domain.frame(joined(self.sample(rows, rng, label, where)))

    def write_sample(
        self,
        path: Path,
        rows: int,
        rng: np.random.Generator,
        label: str | None = None,
        where: Conditions = (),
    ) -> None:
        blocks = self.sample(rows, rng, label, where)
        with new_file(path) as file:
            self.domain.write_rows(
                file, path, track(blocks, "Sampling", -(-rows // sampling.BLOCK))
            )

    def stored(self) -> tuple[formats.Document, dict[str, Any]]:
        document = {"method": "chain", "domain": self.domain.to_json()}
        return document | {"tilt": self.tilt and self.tilt.to_json()}, chain_arrays(self.chain)

    def save(self, path: Path) -> None:
        document, arrays = self.stored()
        formats.write_arrays(path, "generator", document | {"hides": bool(self.hiding)}, arrays)
        if self.hiding:
            folder = path.with_name(ENCODER_FOLDER)
            folder.mkdir(exist_ok=True)
            for name, content in self.hiding.files.items():
                (folder / name).write_bytes(content)

    def _blocks(
        self, rows: int, rng: np.random.Generator, wanted: Sequence[Wanted]
    ) -> Iterator[Table]:
        """How many rows are left out is known only afterwards, so more are drawn until done."""
        done, drawn, in_vain = 0, 0, 0
        people = first = first_identifier(self.chain.axes[-1].counts, rng)
        while done < rows:
            size = rows if not drawn else int(np.clip((rows - done) * drawn / (done + 1), 1e3, 1e6))
            for block in self._drawn(max(size, _SHUFFLED if self.hiding else 0), rng, wanted):
                drawn, in_vain = drawn + len(block), in_vain + len(block)
                kept = np.ones(len(block), bool)
                if self.hiding:
                    clusters, target = self.hiding.clusters(block), str(block.schema.target)
                    block = block.replaced(_shuffled(block[target], clusters, rng))
                    kept = self.domain.layout.valid(block)
                for each in wanted:
                    kept &= each.is_met(block[each.column.name])
                if len(places := np.flatnonzero(kept)[: rows - done]):
                    block = numbered(block.take(places), first + done, rng)
                    if self.unit is not None:
                        block, people = with_people(block, self.unit, people)
                    yield block
                    done, in_vain = done + len(places), 0
                if done == rows:
                    return
                if in_vain > _MOST_IN_VAIN:
                    raise too_rare(wanted)

    def _drawn(
        self, rows: int, rng: np.random.Generator, wanted: Sequence[Wanted]
    ) -> Iterator[Table]:
        layout = self.domain.layout

        def decoded(arrays: list[np.ndarray]) -> Table:
            modelled = from_arrays(layout.modelled, arrays)
            modelled = modelled.replaced(*map(rounded, modelled.columns.values()))
            return layout.decode(modelled, self.chain.axes)

        def valid(arrays: list[np.ndarray]) -> np.ndarray:
            return layout.valid(decoded(arrays))

        # A target that is shuffled among chosen rows alone would give their group away again.
        where = {} if self.hiding else for_chain(wanted, layout)
        is_ruled = bool(layout.schema.rules or layout.dates)

        def blocks(size: int) -> Iterator[Table]:
            check = valid if is_ruled else None
            return map(decoded, sampling.sample(self.chain, size, rng, where, check))

        try:
            for block in blocks(rows):
                yield (
                    self.tilt.applied(block, joined(blocks(len(block))), rng)
                    if self.tilt
                    else block
                )
        except TooRareError as error:
            raise too_rare(wanted) from error


def load(path: Path, document: formats.Document, arrays: dict[str, np.ndarray]) -> TableModel:
    try:
        model = restored(document, arrays)
    except KeyError as error:
        raise UserError(f"{path} lacks the array {error}. Restore a copy.") from error
    return with_stored_hiding(model, path, document)


def restored(document: formats.Document, arrays: dict[str, np.ndarray]) -> TableModel:
    domain = TableDomain.from_json(document["domain"])
    tilt = Tilt.from_json(document["tilt"]) if document.get("tilt") else None
    return TableModel(domain, read_chain(arrays, domain.layout.modelled), tilt=tilt)


def with_stored_hiding(model: TableModel, path: Path, document: formats.Document) -> TableModel:
    if not document.get("hides"):
        return model
    from pearlkit.synthesis.tables.fairness import hidden_by  # Slow to import.

    return hidden_by(model, path.with_name(ENCODER_FOLDER))


def too_rare(wanted: Sequence[Wanted]) -> UserError:
    if wanted:
        return UserError(
            "Hardly any synthetic row meets those conditions, so the release knows too little of "
            "such rows. Loosen them."
        )
    return UserError("Hardly any synthetic row can keep all the schema's rules. Check them.")


def _shuffled(values: Values, clusters: np.ndarray, rng: np.random.Generator) -> Values:
    """The values, shuffled within each cluster."""
    rows = np.empty(len(clusters), int)
    rows[np.argsort(clusters)] = np.lexsort((rng.random(len(clusters)), clusters))
    return values.take(rows)
