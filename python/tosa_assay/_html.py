"""What notebooks show."""

import html
from collections.abc import Iterable, Sequence


def heading(text: str) -> str:
    return f"<p><b>{_escaped(text)}</b></p>"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Nothing if there are no rows."""
    body = "".join(_row("td", row) for row in rows)
    return f"<table>{_row('th', header)}{body}</table>" if body else ""


def framed(page: str) -> str:
    """A whole page, whose styles and scripts stay apart from the notebook's."""
    style = "width: 100%; height: 44em; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{_escaped(page)}"></iframe>'


def _row(tag: str, cells: Sequence[object]) -> str:
    inner = "".join(f'<{tag} style="text-align: left">{_escaped(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"


def _escaped(value: object) -> str:
    return html.escape(str(value).encode(errors="replace").decode())
