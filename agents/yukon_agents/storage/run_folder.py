"""The files of a run."""

import json
import os
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from yukon_agents.storage.files import replace_file, require_fields, writing
from yukon_agents.storage.recipes import as_recipe, read_settings
from yukon_agents.storage.results import as_lines
from yukon_agents.storage.settings import Settings
from yukon_agents.storage.summaries import Summary
from yukon_agents.support.console import shell_word
from yukon_env.errors import InputError
from yukon_env.text import json_rows, read_lines, read_text, require_format, without_keys

FORMAT = 1
_LIBRARIES = (
    "yukon-env",
    "gymnasium",
    "numba",
    "numpy",
    "sb3-contrib",
    "stable-baselines3",
    "torch",
)

Metrics = dict[str, float | list[float]]


class _NeededMetrics(TypedDict):
    steps: int
    seconds: float
    validation_win_rate: NotRequired[float]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config_file = path / "config.yaml"
        self.about_file = path / "run.json"
        self.metrics_file = path / "metrics.jsonl"
        self.evaluation_file = path / "evaluation.json"
        self.latest = path / "latest.safetensors"
        self.best = path / "best.safetensors"
        self.tensorboard = path / "tensorboard"
        self.lock = path / ".lock"

    @property
    def resume_command(self) -> str:
        return f"yukon train --run {shell_word(self.path)} --resume"

    def require_unused(self) -> None:
        if self.config_file.exists():
            raise InputError(
                f"{self.path} already holds a run; choose another folder, or carry on with: "
                f"{self.resume_command}"
            )
        # A crash during `create` leaves only the lock and files that it would write again.
        own = (
            self.lock.name,
            self.about_file.name,
            "deals-*.jsonl",
            "init-*.safetensors",
            ".*.draft",
        )
        files = list(self.path.iterdir()) if self.path.is_dir() else []
        is_ours = self.lock in files and all(any(map(file.match, own)) for file in files)
        if self.path.is_file() or (files and not is_ours):
            raise InputError(f"{self.path} is not an empty folder; a run needs one of its own")

    def create(
        self,
        settings: Settings,
        command: list[str],
        files: Mapping[str, bytes],
        code: Mapping[str, str],
    ) -> None:
        versions = {name: metadata.version(name) for name in _LIBRARIES}
        command = list(map(without_keys, command))
        about = {"command": command, "versions": {"python": platform.python_version(), **versions}}
        self.write_json(self.about_file, about | ({"code": code} if code else {}))
        for name, content in files.items():
            replace_file(self.path / name, content)
        self.write_settings(settings)

    def changed_code(self, code: Mapping[str, str]) -> list[str]:
        """Those of the user's modules whose digests differ from when the run began."""
        stored = self._read_json(self.about_file).get("code", {})
        require_fields(self.about_file, stored, dict[str, str])
        return [name for name in code if stored.get(name, code[name]) != code[name]]

    def remove_drafts(self) -> None:
        """A killed process can leave one behind. Call it only with the lock held."""
        with writing(self.path):
            for draft in self.path.glob(".*.draft"):
                draft.unlink()

    def write_settings(self, settings: Settings) -> None:
        replace_file(self.config_file, as_recipe(settings).encode())

    def settings(self) -> Settings:
        if not self.config_file.is_file():
            raise InputError(f"there is no run in {self.path}: it has no config.yaml")
        self._read_json(self.about_file)
        return read_settings(self.config_file)

    def write_json(self, file: Path, content: Summary | dict[str, Any]) -> None:
        replace_file(file, (json.dumps({"format": FORMAT, **content}, indent=2) + "\n").encode())

    def _read_json(self, file: Path) -> dict[str, Any]:
        try:
            content = json.loads(read_text(file, 2**24))
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{file} is damaged: {error}") from error
        if not isinstance(content, dict):
            raise InputError(f"{file} is damaged: it is not a JSON object")
        require_format(file, content.get("format"), FORMAT)
        return content

    def evaluation(self) -> Summary | None:
        if not self.evaluation_file.exists():
            return None
        content = self._read_json(self.evaluation_file)
        require_fields(self.evaluation_file, content, Summary)
        return cast(Summary, content)

    def metrics(self) -> list[Metrics]:
        lines = read_lines(self.metrics_file) if self.metrics_file.exists() else ()
        rows = []
        for where, row in json_rows(lines, self.metrics_file):
            require_format(where, row.get("format"), FORMAT)
            require_fields(where, row, _NeededMetrics)
            require_fields(where, row, Metrics)
            rows.append(row)
        return rows

    def keep_metrics(self, count: int) -> list[Metrics]:
        """Drop the rows written after a checkpoint, which resuming will write again."""
        rows = self.metrics()[:count]
        replace_file(self.metrics_file, as_lines(rows))
        return rows

    def append_metrics(self, row: Metrics) -> None:
        with writing(self.metrics_file), self.metrics_file.open("ab") as file:
            file.write(as_lines([{"format": FORMAT, **row}]))
            file.flush()
            os.fsync(file.fileno())
