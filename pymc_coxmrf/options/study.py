"""The options that turn tables into a study. docs/tables.md gives the rules."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Required, TypedDict

from pymc_coxmrf.options.declaring import COLUMN, COLUMNS, COUNT, SWITCH, Option

if TYPE_CHECKING:
    from pymc_coxmrf._typing import Floats
    from pymc_coxmrf.io.tables.reading import Table
    from pymc_coxmrf.study.preprocessing import Preprocessing

type Names = str | Iterable[str]
type EventValue = str | float | bool | Collection[str | float] | None
type Intervals = int | Sequence[float] | Floats | None
type Layers = Mapping[str, Table] | None
type Preprocessings = Preprocessing | Mapping[str, Preprocessing] | None


class StudyOptions(TypedDict, total=False):
    time: Annotated[
        Required[str | Sequence[str]],
        Option("The column of times to the event or censoring, or one column for each.", COLUMNS),
    ]
    event: Annotated[Required[str], Option("The column that says whether the event happened.", COLUMN)]
    event_value: Annotated[
        EventValue, Option("What means an event in that column.", COLUMNS | {"metavar": "VALUE"})
    ]
    competing: Annotated[
        EventValue,
        Option(
            "The values that are competing events, each of which gets a model; empty if all mean censoring.",
            COLUMNS | {"metavar": "VALUE", "nargs": "*"},
        ),
    ]
    graph: Annotated[Any, Option("From `read_graph`, a matrix, or a function such as `dependence_graph`.")]
    layers: Annotated[Layers, Option("Omics tables by name, which are joined on patient ID.")]
    suffixes: Annotated[
        Names,
        Option(
            "Layers within the table: rnaseq takes columns like EGFR_rnaseq.",
            COLUMNS | {"metavar": "SUFFIX"},
            default=(),
        ),
    ]
    mandatory: Annotated[Names, Option("Columns that are always in the model.", COLUMNS, default=())]
    features: Annotated[
        Names | None,
        Option("The table's selectable columns; by default all, or none beside layers.", COLUMNS),
    ]
    exclude: Annotated[Names, Option("Columns that are never in the model.", COLUMNS, default=())]
    categorical: Annotated[Names, Option("Columns whose numbers are categories.", COLUMNS, default=())]
    strata: Annotated[str | None, Option("A column of groups with their own baselines.", COLUMN)]
    subgroups: Annotated[str | None, Option("A column of groups with their own coefficients too.", COLUMN)]
    entry: Annotated[
        str | None, Option("The column of times of delayed entry, or of each row's start.", COLUMN)
    ]
    patient: Annotated[str | None, Option("The column of IDs, for several rows a patient.", COLUMN)]
    varying: Annotated[
        Names, Option("Mandatory columns that have a hazard ratio in each period.", COLUMNS, default=())
    ]
    periods: Annotated[
        Sequence[float] | float | None,
        Option("The times that divide those periods.", COLUMNS | {"metavar": "TIME", "type": float}),
    ]
    intervals: Annotated[Intervals, Option("A coarser time grid than one cut at each event time.", COUNT)]
    preprocessing: Annotated[Preprocessings, Option("A `Preprocessing`, or one for each layer by name.")]
    tame: Annotated[bool, Option("Turn skewed features into normal scores (default).", SWITCH, default=True)]
    merge_copies: Annotated[bool, Option("Count identical features once (default).", SWITCH, default=True)]
    distinct_patients: Annotated[
        bool, Option("Take rows that look alike for different patients.", SWITCH, default=False)
    ]
