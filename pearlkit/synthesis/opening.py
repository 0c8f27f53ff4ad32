"""From what the operator gives, to the method that suits it."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from pearlkit.datasets.shapes import LOOKALIKE
from pearlkit.errors import UserError, naming
from pearlkit.io.data import is_embeddings_archive
from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.images.channels import with_channels
from pearlkit.io.images.folder import require_plain_split
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.images.npz import open_embeddings
from pearlkit.io.images.resizing import resized
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.raw import RawTable
from pearlkit.io.tables.reading import open_table
from pearlkit.store.files import fingerprint
from pearlkit.store.formats import Document
from pearlkit.synthesis import recipes
from pearlkit.synthesis.analysing import AnalysedMethod, checked_analyses
from pearlkit.synthesis.embeddings.method import EmbeddingMethod
from pearlkit.synthesis.embeddings.private import private_embeddings
from pearlkit.synthesis.holdout import Holdout
from pearlkit.synthesis.images.method import ImageMethod
from pearlkit.synthesis.images.private import check_size, private_images
from pearlkit.synthesis.linked.method import LinkedMethod
from pearlkit.synthesis.linked.reading import check_keys, public_names, read_linked
from pearlkit.synthesis.linked.structure import LONE, keys_of, roles_of, split_spec
from pearlkit.synthesis.measuring import Method
from pearlkit.synthesis.model import Publishable
from pearlkit.synthesis.sample_size import Size
from pearlkit.synthesis.tables.method import TableMethod
from pearlkit.synthesis.tables.reading import read_private
from pearlkit.table.declared import declared_schema, read_spec
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.table.schema import declared_names

# A path or a name, or data that is already open; or several tables, by their names.
Source = str | RawTable | ImageSet | EmbeddingSet | Mapping[str, str | RawTable]


@dataclasses.dataclass(frozen=True)
class Options:
    """What the operator says of the data. Size, labels and channels are for images alone."""

    schema: Path | Mapping[str, Any] | None = None  # A file, or its JSON.
    target: str | None = None
    people: People = dataclasses.field(default_factory=People)
    layout: Layout = dataclasses.field(default_factory=Layout)
    conventions: Conventions = dataclasses.field(default_factory=Conventions)
    hide: tuple[str, ...] = ()
    size: int | None = None
    labels: tuple[str, ...] = ()
    channels: int | None = None
    order: str | None = None
    analyses: tuple[str, ...] = ()

    def to_json(self) -> Document:
        """What must not change when a run resumes."""
        fixed = {name: getattr(self, name) for name in ("target", "size", "labels", "channels")}
        fixed |= {"unit": self.people.unit, "blank_is_person": self.people.blank_is_person or None}
        fixed |= {"order": self.order} if self.order else {}
        fixed |= {"analyses": list(self.analyses)} if self.analyses else {}
        schema = self.schema and fingerprint(str(self.schema))
        return fixed | {"schema": schema, "layout": dataclasses.asdict(self.layout)}


class Opened(NamedTuple):
    method: Method[Publishable]
    size: Size
    parts: list[Any]  # With a holdout, the records that are measured and those that are not.
    target: str | None = None


def open_private(source: Source, options: Options, holdout: Holdout | None = None) -> Opened:
    """No budget is spent here, and every check that reads rows without noise is made."""
    match source:
        case ImageSet():
            return _images(source, options, holdout)
        case EmbeddingSet():
            return _embeddings(source, options, holdout)
        case str() if is_embeddings_archive(source):
            return _embeddings(open_embeddings(Path(source)), options, holdout)
        case str() if is_image_source(source):
            return _images(source, options, holdout)
        case Mapping():
            return _tables(source, options, holdout)
        case _:
            return _tables({LONE: source}, options, holdout)


def _embeddings(source: EmbeddingSet, options: Options, holdout: Holdout | None) -> Opened:
    if options != Options(people=People(per_row=options.people.per_row), labels=options.labels):
        raise UserError(
            f"{source.name} is read as embeddings, each of another person. Of the flags that "
            "describe data, they take only --labels."
        )
    parts = [holdout.of_records(source, held) for held in (False, True)] if holdout else []
    data = private_embeddings(parts[0] if parts else source, options.labels)
    return Opened(
        EmbeddingMethod(data, recipes.EMBEDDINGS), Size.of_embeddings(source.width), parts
    )


def _images(source: str | ImageSet, options: Options, holdout: Holdout | None) -> Opened:
    name = source if isinstance(source, str) else source.name
    people = People(per_row=options.people.per_row)  # Each image is another person anyway.
    shape = {field: getattr(options, field) for field in ("size", "labels", "channels")}
    if options != Options(people=people, **shape):
        raise UserError(
            f"{name} is read as images, which take no schema, target, unit or other flag for "
            "tables. Name a table file."
        )
    check_size(options.size)
    if isinstance(source, str):
        images = open_images(source, size=options.size)
        require_plain_split(Path(source), images)
    else:
        images = resized(source, options.size) if options.size else source
    if options.channels:
        images = with_channels(images, options.channels)
    parts = [holdout.of_records(images, held) for held in (False, True)] if holdout else []
    data = private_images(name, parts[0] if parts else images, options.labels)
    origin = ", from a look-alike of 3D Shapes" if source == LOOKALIKE else ""
    method = ImageMethod(data, recipes.IMAGES, origin)
    return Opened(method, Size.of_images(data.largest_shape), parts)


def _tables(
    sources: Mapping[str, str | RawTable], options: Options, holdout: Holdout | None
) -> Opened:
    unit, is_lone = options.people.unit, len(sources) == 1
    if unit is None and (options.order or not is_lone):
        raise UserError(
            f"{'--order needs' if is_lone else 'Several tables need'} --unit: the column that "
            "names each row's person."
        )
    file = options.schema if isinstance(options.schema, Path) else None
    spec = read_spec(options.schema) if isinstance(options.schema, Path) else options.schema or {}
    with naming(file):
        specs, links = zip(
            *([(cast(Document, spec), {})] if is_lone else split_spec(spec, list(sources))),
            strict=True,
        )
        known = list(map(declared_names, specs))
    raws = [
        _open(each, names, options) for each, names in zip(sources.values(), known, strict=True)
    ]
    with naming(file):
        schemas = [declared_schema(own, raw.header) for own, raw in zip(specs, raws, strict=True)]
    headers = {name: raw.header for name, raw in zip(sources, raws, strict=True)}
    keyed = [name for name, raw in zip(sources, raws, strict=True) if raw.keyed]
    roles = [] if unit is None else roles_of(headers, links, unit, options.order, keyed)
    public = list(map(public_names, raws, schemas))
    keys = [keys_of(roles, i, public[i]) for i in range(len(roles))]
    if roles:
        check_keys(raws, keys, roles)
    analyses = checked_analyses(options.analyses, schemas, public, roles)
    needed = sorted({name for each in analyses for name in each.places})
    parts: list[Any] = []
    if holdout:
        # Rows that do not name their person follow their owners, or else are left out as orphans.
        parts = [
            [
                holdout.of_table(r, unit, held) if is_lone or unit in keys[i] else r
                for i, r in enumerate(raws)
            ]
            for held in (False, True)
        ]
        raws = parts[0]
        parts = [own[0] if is_lone else dict(zip(sources, own, strict=True)) for own in parts]
    given = options.people, options.conventions, options.target, options.hide
    size = Size.of_table(len(schemas[0].names))
    method: TableMethod | LinkedMethod
    if unit is None:
        first = read_private(raws[0], schemas[0], *given).with_needed(needed)
        method = TableMethod(first, recipes.TABLES)
    else:
        linked = read_linked(raws, schemas, roles, *given).with_needed(needed)
        method = LinkedMethod(linked, recipes.TABLES, options.people.blank_is_person)
        first = linked.tables[0].table
    whole = AnalysedMethod(method, analyses) if analyses else method
    return Opened(whole, size, parts, first.schema.target)


def _open(source: str | RawTable, known: list[str], options: Options) -> RawTable:
    if isinstance(source, str) and not Path(source).exists():
        raise UserError(f"{source} does not exist. Name a table file or a source of images.")
    if options.size or options.labels or options.channels:
        raise UserError(
            f"{source if isinstance(source, str) else 'The data'} is read as a table, and "
            "--channels, --size and --labels are for images."
        )
    if options.layout.header_row != 0:
        known = [*known, *filter(None, (options.people.unit, options.target))]
    return open_table(Path(source), known, options.layout) if isinstance(source, str) else source
