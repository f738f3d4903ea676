"""The files of a run."""

import json
import os
import platform
import shlex
from importlib import metadata
from pathlib import Path
from typing import Any

from yukon_agents.storage.files import replace_file, require_format, writing
from yukon_agents.storage.settings import Config, read_config
from yukon_env.errors import InputError
from yukon_env.text.files import read_text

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

Metrics = dict[str, Any]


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
        return f"yukon train --run {shlex.quote(str(self.path))} --resume"

    def require_unused(self) -> None:
        if self.config_file.exists():
            raise InputError(
                f"{self.path} already holds a run; choose another folder, or carry on with: "
                f"{self.resume_command}"
            )
        # A crash during `create` leaves only files that it would write again.
        own = {self.lock.name, self.about_file.name, ".run.json.draft", ".config.yaml.draft"}
        names = {file.name for file in self.path.iterdir()} if self.path.is_dir() else set()
        if self.path.is_file() or (names and not (self.lock.name in names and names <= own)):
            raise InputError(f"{self.path} is not an empty folder; a run needs one of its own")

    def create(self, config: Config, command: list[str]) -> None:
        versions = {name: metadata.version(name) for name in _LIBRARIES}
        about = {"command": command, "versions": {"python": platform.python_version(), **versions}}
        self.write_json(self.about_file, about)
        replace_file(self.config_file, config.to_yaml().encode())

    def config(self) -> Config:
        if not self.config_file.is_file():
            raise InputError(f"there is no run in {self.path}: it has no config.yaml")
        self.read_json(self.about_file)
        return read_config(self.config_file)

    def write_json(self, file: Path, content: dict[str, Any]) -> None:
        replace_file(file, (json.dumps({"format": FORMAT, **content}, indent=2) + "\n").encode())

    def read_json(self, file: Path) -> dict[str, Any]:
        return _parsed(read_text(file, 2**24), str(file))

    def metrics(self) -> list[Metrics]:
        text = read_text(self.metrics_file, 2**31) if self.metrics_file.exists() else ""
        # A last line with no end was cut short by a crash.
        lines = enumerate(text.split("\n")[:-1], start=1)
        return [_parsed(line, f"line {number} of {self.metrics_file}") for number, line in lines]

    def keep_metrics(self, count: int) -> list[Metrics]:
        """Drop the rows written after a checkpoint, which resuming will write again."""
        rows = self.metrics()[:count]
        replace_file(self.metrics_file, "".join(json.dumps(row) + "\n" for row in rows).encode())
        return rows

    def append_metrics(self, row: Metrics) -> None:
        with writing(self.metrics_file), self.metrics_file.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"format": FORMAT, **row}) + "\n")
            file.flush()
            os.fsync(file.fileno())


def _parsed(text: str, where: str) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except ValueError as error:
        raise InputError(f"{where} is damaged: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{where} is damaged: it is not a JSON object")
    require_format(where, content.get("format"), FORMAT)
    return content
