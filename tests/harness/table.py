"""A benchmark's results, printed as the Markdown table that docs/performance.md holds."""


class Table:
    def __init__(self, *headings: str) -> None:
        self._width = len(headings)
        print()
        self.row(*headings)
        print("|" + "---|" * self._width)

    def row(self, *cells: str) -> None:
        assert len(cells) == self._width, cells
        print(f"| {' | '.join(cells)} |".replace("  ", " "), flush=True)
