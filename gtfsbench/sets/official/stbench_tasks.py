"""STBench's tasks: their files, the form of their answers, and what is known to be amiss in them."""

from typing import Literal, NamedTuple

from gtfsbench.errors import InputError

KNOWLEDGE, REASONING = "knowledge_comprehension", "spatiotemporal_reasoning"
COMPUTATION, APPLICATIONS, SEMANTICS = "accurate_calculation", "downstream_applications", "semantic_reasoning"
DIMENSIONS = {
    KNOWLEDGE: "Knowledge comprehension",
    REASONING: "Spatio-temporal reasoning",
    COMPUTATION: "Accurate computation",
    APPLICATIONS: "Downstream applications",
    SEMANTICS: "Semantic reasoning",
}
YES_NO = ("Yes", "No")

# The authors set no bar for a prediction. These only decide which ones are listed as `correct`.
NEAR_METRES = 100
NEAR_MAE = 10


class Task(NamedTuple):
    folder: str
    key: str  # the stem of its files' names, and the whole name of its example and training files
    # The labels of its options, the words that answer it, or the type of its prediction.
    answers: range | tuple[str, ...] | Literal["point", "series"]
    files: tuple[str, ...] = ()  # by default, one named `key`
    opens: str = ""  # the text after which its options are listed
    noun: str = ""  # where no options are listed, the question numbers things of this name
    extras: tuple[str, ...] = ()  # which of the folders `icl`, `cot` and `sft` have files for it
    computable: bool = False
    untried: bool = False  # written from the paper and the authors' scorer, without sight of the file
    caveat: str = ""

    def paths(self) -> list[str]:
        return [f"datasets/basic/{self.folder}/{name}.jsonl" for name in self.files or (self.key,)]


# In the order of the published table.
TASKS = {
    "PCR": Task(KNOWLEDGE, "poi_category_recognition", range(5), opens='"options":', untried=True),
    "PI": Task(KNOWLEDGE, "point_identification", YES_NO, ("poi_identification",), extras=("icl",), untried=True),
    "URFR": Task(
        KNOWLEDGE, "urban_region_function_recognition", range(5), opens='"options":', extras=("cot",), untried=True
    ),
    "ARD": Task(KNOWLEDGE, "administrative_region_determination", range(5), opens='"options":', extras=("sft",)),
    "PTRD": Task(REASONING, "point_trajectory", range(1, 6), noun="Point", computable=True, untried=True),
    "PRRD": Task(
        REASONING,
        "point_region",
        range(1, 6),
        tuple(f"point_region_{count}regions" for count in (2, 3, 4, 5)),
        noun="Region",
        computable=True,
        caveat="Coordinates are rounded, so in 71 of 5,000 rows the point lies outside the labelled region.",
    ),
    "TRRD": Task(
        REASONING,
        "trajectory_region",
        range(1, 6),
        tuple(f"trajectory_region_length{length}" for length in (2, 4, 6, 8, 10)),
        opens="chronological order:",
        extras=("icl", "cot", "sft"),
        computable=True,
        caveat="Doubtful labels: only 69.9% agree with the geometry, and choosing a shortest option scores 88.9%.",
    ),
    "TI": Task(
        REASONING,
        "trajectory_identification",
        YES_NO,
        tuple(
            f"trajectory_identification_{how}"
            for how in ("downsampling", "staggered_sampling", "spatial_offset", "temporal_offset")
        ),
        caveat="The lengths of the two sequences give away the label in half of the rows.",
    ),
    "DD": Task(
        COMPUTATION,
        "direction_determination",
        range(1, 9),
        opens="in parentheses.",
        extras=("icl", "sft"),
        computable=True,
    ),
    "TTRA": Task(
        COMPUTATION,
        "trajectory_trajectory",
        range(1, 6),
        opens="following options:",
        extras=("icl", "cot", "sft"),
        computable=True,
        untried=True,
        caveat="Labels count segments that cross while their times overlap, which is looser than the question asks.",
    ),
    "NAV": Task(
        COMPUTATION,
        "navigation",
        range(1, 5),
        (
            *(f"navigation_with_weights_{size}" for size in (5, 6, 7, 8)),
            *(f"navigation_without_weights_{size}" for size in (8, 9, 10, 11)),
        ),
        opens="Options:",
        computable=True,
    ),
    "TAD": Task(
        APPLICATIONS,
        "trajectory_anomaly_detection",
        ("normal", "anomalous"),
        ("trajectory_anomaly_detection_abnormal", "trajectory_anomaly_detection_normal"),
        extras=("icl", "sft"),
    ),
    "TC": Task(
        APPLICATIONS, "trajectory_classification", range(1, 4), opens="following option", extras=("cot",), untried=True
    ),
    "TP": Task(
        APPLICATIONS,
        "trajectory_prediction",
        "point",
        extras=("icl", "sft"),
        computable=True,
        caveat=f"The published score is the mean in metres. 'Correct' is our own bar: within {NEAR_METRES} m.",
    ),
    "FP": Task(
        APPLICATIONS,
        "flow_prediction",
        "series",
        ("inflow_prediction", "outflow_prediction"),
        extras=("sft",),
        untried=True,
        caveat=f"The published score is the MAE. 'Correct' is our own bar: an MAE of at most {NEAR_MAE}.",
    ),
    "RLJ": Task(SEMANTICS, "road_level_judgment", range(1, 4), opens="Options:"),
    "RHD": Task(SEMANTICS, "rush_hour_detection", YES_NO),
    "TOD": Task(
        SEMANTICS,
        "taxi_occupancy_detection",
        YES_NO,
        caveat="The label leaks: a range of points is written 'N-M' in every Yes row and 'N to M' in every No row.",
    ),
}

# The lines of NAV in which a second option starts a shortest path too, at the printed precision.
TIED_ROADS = {
    "navigation_with_weights_5": (7, 131, 359, 602),
    "navigation_with_weights_6": (34, 189, 200, 286),
    "navigation_with_weights_7": (419,),
}


def task_name(name: str) -> str:
    """A task's abbreviation, in whatever case it was typed."""
    if name.strip().upper() not in TASKS:
        raise InputError(f"STBench has no task '{name}'. Its tasks are: {', '.join(TASKS)}.")
    return name.strip().upper()
