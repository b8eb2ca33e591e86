"""Hyperparameter search with Optuna. Studies live in the sweep's folder, and continue when it runs again."""

import shlex
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uda_lightning.errors import UdaError, unknown
from uda_lightning.evaluation.selection import SEARCH_RULE
from uda_lightning.files import fingerprint
from uda_lightning.run.api import configure
from uda_lightning.run.config import Config, leaves
from uda_lightning.run.folder import Run
from uda_lightning.run.overrides import key_of
from uda_lightning.sweep.jobs import Job, Outcome, identity, job_in
from uda_lightning.sweep.space import AROUND, as_overrides, defaults_within, distribution, own_space

# Lists of these make one study each. A list of seeds makes each trial the mean over them.
STUDY_KEYS = ("method", "data", "data.source", "data.target", "experiment")
RANDOM_TRIALS = 5
# Added to a collapsed run's score, so that it ranks below every sound one.
COLLAPSED = -1e6


@dataclass(frozen=True)
class Best:
    """The best trial of one study."""

    study: str
    objective: str
    value: float
    trials: int
    overrides: list[str]  # all that it takes to train with these settings
    runs: list[Run]

    def __str__(self) -> str:
        measure = "target labels (oracle)" if self.objective == "oracle" else f"{self.objective} (label-free)"
        score = "every trial collapsed" if self.value < COLLAPSED / 1e3 else f"{self.value:.4f}"
        command = shlex.join(["uda-train", *self.overrides])
        return f"Best of {self.trials} trials of {self.study}, by {measure}: {score}\n  {command}"


class Study:
    """Draws trials until the study has `sweep.trials`, starting with any that an earlier sweep left unfinished."""

    def __init__(
        self,
        folder: Path,
        seeds: Sequence[tuple[list[str], Config]],
        ranges: Mapping[str, str],
        shown: Sequence[str],
        config_dirs: Sequence[Path],
    ) -> None:
        self.folder, self.seeds, self.config_dirs = folder, seeds, config_dirs
        overrides, config = seeds[0]
        self.objective = config["sweep"]["objective"] or SEARCH_RULE
        self.budget = config["sweep"]["trials"]
        self.ranges = dict(ranges) or own_space(config, set(map(key_of, overrides)))
        if not self.ranges:
            raise UdaError("There is nothing to search. Give a range, such as optimizer.lr='around(10)'.")
        values = dict(leaves(config))
        for key, text in self.ranges.items():
            if key not in values and AROUND.fullmatch(text):
                raise unknown("key", key, values)
        self.space = {key: distribution(key, text, values.get(key)) for key, text in self.ranges.items()}
        for key, one in self.space.items():
            # A misspelt key or choice is refused now, not in the middle of the search.
            for value in one.choices if hasattr(one, "choices") else [one.low]:  # type: ignore[attr-defined]
                configure([*overrides, *as_overrides({key: value})], config_dirs)
        self.shown = [*shown, *self.space]
        self.title = f"{config['method']['name']} on {config['data']['name']}"
        self.title += "".join(f" {key}={values[key]}" for key in shown if key.startswith("data."))
        code = fingerprint(sorted(identity(config) for _, config in seeds), self.ranges, self.objective)[:10]
        self.name = f"{self.title}, by {self.objective}, {code}"
        self.waiting: dict[int, dict[str, Outcome | None]] = {}
        self.invalid = False

    def open(self) -> None:
        import optuna
        from sqlalchemy import URL

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        storage = URL.create("sqlite", database=str((self.folder / "studies.db").resolve())).render_as_string()
        self.study = optuna.create_study(
            storage=storage, study_name=self.name, direction="maximize", load_if_exists=True
        )
        trials = self.study.trials
        # Seeded anew on a restart, or it would draw the first trials again.
        seed = (self.seeds[0][1]["seed"] + 1000 * len(trials)) % 2**32
        self.study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS)
        if not trials:
            self.study.enqueue_trial(defaults_within(self.space, self.seeds[0][1]))
        self.unfinished = [trial for trial in trials if trial.state.name == "RUNNING"]
        self.new = max(0, self.budget - sum(trial.state.name != "WAITING" for trial in trials))

    @property
    def jobs_left(self) -> int:
        return (len(self.unfinished) + self.new) * len(self.seeds)

    def jobs(self) -> Iterator[Job]:
        for trial in self.unfinished:
            yield from self._start(trial.number, trial.params)
        for _ in range(self.new):
            if self.invalid:
                return
            asked = self.study.ask(self.space)
            yield from self._start(asked.number, asked.params)

    def _jobs_of(self, values: Mapping[str, Any]) -> list[Job]:
        chosen = as_overrides(values)
        configs = (configure([*overrides, *chosen], self.config_dirs)[1] for overrides, _ in self.seeds)
        return [job_in(self.folder, config | {"sweep": self.seeds[0][1]["sweep"]}, self.shown) for config in configs]

    def _start(self, number: int, values: Mapping[str, Any]) -> Iterator[Job]:
        jobs = self._jobs_of(values)
        # A trial that repeats one still running waits for the same jobs.
        busy = {name for trial in self.waiting.values() for name, outcome in trial.items() if outcome is None}
        self.waiting[number] = dict.fromkeys(job.name for job in jobs)
        yield from (job for job in jobs if job.name not in busy)

    def record(self, outcome: Outcome) -> None:
        from optuna.trial import TrialState

        for number, trial in list(self.waiting.items()):
            if outcome.name in trial:
                trial[outcome.name] = outcome
            outcomes = [one for one in trial.values() if one]
            if len(outcomes) < len(trial):
                continue
            del self.waiting[number]
            if all(one.finished for one in outcomes):
                self.study.tell(number, statistics.fmean(self._score(one.run) for one in outcomes if one.run))
            elif not any(one.state == "interrupted" for one in outcomes):
                self.study.tell(number, state=TrialState.FAIL)
                # Other numbers will not make an invalid combination valid, though another choice may.
                has_choices = any(hasattr(one, "choices") for one in self.space.values())
                self.invalid |= outcome.state == "skipped" and not has_choices

    def _score(self, run: Run) -> float:
        results = run.results
        if self.objective == "oracle":
            if not results["target"]:
                raise UdaError("sweep.objective=oracle needs target labels. Give data.target_labels=, or drop it.")
            return results["target"][results["metric"]]
        if self.objective not in results["label_free"]:
            raise UdaError(f"sweep.objective={self.objective} needs held-out source images. Try {SEARCH_RULE}.")
        return results["label_free"][self.objective] + COLLAPSED * results["label_free"]["collapsed"]

    def best(self) -> Best | None:
        complete = [trial for trial in self.study.trials if trial.state.name == "COMPLETE"]
        if not complete:
            return None
        trial = self.study.best_trial
        # The command keeps an oracle objective, so that runs made from it are marked too.
        kept = [
            override
            for override in self.seeds[0][0]
            if override == "sweep.objective=oracle"
            or key_of(override).partition(".")[0] not in ("out", "sweep", "seed")
        ]
        runs = [job.run for job in self._jobs_of(trial.params)]
        return Best(
            self.title, self.objective, trial.values[0], len(complete), [*kept, *as_overrides(trial.params)], runs
        )
