"""Replaced by `ldlib.Report`."""

from typing import Any

from ldlib.run.report import Report


class Output(Report):
    def figure(self, figure: Any, name: str) -> None:
        self.show(figure, name=name)

    def table(self, table: Any, name: str) -> None:
        self.save(**{name: table})

    def finish(self, **given: Any) -> None:
        super().finish(**given.get("results") or {})
