"""A paper's tables as Markdown or LaTeX, in which users' names stay text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from moot.report.paper import PaperTable
from moot.report.text import printable

_LINES_ON_A_PAGE = 36

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # A bracket or a star at the start of a row would be read as an argument of the line break.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "\N{EN DASH}": "--",
}
_LATIN_LETTER = re.compile(
    "[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]|[\xdf\xe6\xc6\xf8\xd8\u0141\u0142]"
)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def as_markdown(tables: Iterable[PaperTable]) -> str:
    return "\n\n".join("\n".join(_markdown_lines(table)) for table in tables) + "\n"


def _markdown_lines(table: PaperTable) -> Iterator[str]:
    yield f"## {_markdown(table.caption)}"
    for heading, rows in table.sections:
        if heading:
            yield f"\n### {_markdown(heading)}"
        yield f"\n{_markdown_row(table.headers)}"
        yield "|" + "---|" * table.labels + "--:|" * (len(table.headers) - table.labels)
        yield from map(_markdown_row, rows)
    yield f"\n{_markdown(' '.join(table.notes))}"


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(_markdown, cells))} |"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$#]|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line(text))


def as_latex(tables: Iterable[PaperTable]) -> str:
    """Floats to `\\input`. A table that is too long for a page goes on in another."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for table in tables:
        pages = _pages(table)
        for n, page in enumerate(pages):
            caption = f"{table.caption} (continued)" if n else table.caption
            lines += _latex_float(table, caption, page, is_last=n == len(pages) - 1)
    return "\n".join(lines) + "\n"


def _pages(table: PaperTable) -> list[list[str]]:
    pages: list[list[str]] = [[]]
    for heading, rows in table.sections:
        has_counts = any(", " in cell for row in rows for cell in row[table.labels :])
        most = _LINES_ON_A_PAGE // 2 if has_counts else _LINES_ON_A_PAGE
        for start in range(0, len(rows), most):
            block = [r"\midrule"]
            if heading:
                span = rf"\multicolumn{{{len(table.headers)}}}{{p{{0.95\linewidth}}}}"
                block.append(rf"{span}{{\raggedright\itshape {_latex(heading)}}} \\")
            block += [_latex_row(row, table.labels) for row in rows[start:][:most]]
            if pages[-1] and len(pages[-1]) + len(block) > most:
                pages.append([])
            pages[-1] += block
    return pages


def _latex_float(table: PaperTable, caption: str, body: list[str], *, is_last: bool) -> list[str]:
    columns = "l" * table.labels + "r" * (len(table.headers) - table.labels)
    notes = rf"\par\smallskip{{\footnotesize\raggedright {_latex(' '.join(table.notes))}\par}}"
    return [
        "",
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{_latex(caption)}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        _latex_row(table.headers, len(table.headers)),
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        *([notes] if is_last else []),
        r"\end{table}",
    ]


def _latex_row(cells: Iterable[str], labels: int) -> str:
    escaped = [_latex(cell) if n < labels else _latex_figure(cell) for n, cell in enumerate(cells)]
    return " & ".join(escaped) + r" \\"


def _latex_figure(cell: str) -> str:
    """A hyphen before a digit is a minus sign. Counts go under their rate, to save width."""
    figure, _, counts = re.sub(r"(?<!-)-(?=\d)", "$-$", _latex(cell)).partition(", ")
    if not counts:
        return figure
    lines = rf"{figure}\\[-3pt]\scriptsize {counts}\\[3pt]"
    return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}"


def _latex(text: str) -> str:
    signs = unicodedata.normalize("NFC", one_line(text))
    return "".join(
        "-{}" if signs[n : n + 2] == "--" else _latex_sign(sign) for n, sign in enumerate(signs)
    )


def _latex_sign(sign: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so such a one is given by number."""
    if sign.isascii() or sign in _LATEX:
        return _LATEX.get(sign, sign)
    if sign < "\u0180" and _LATIN_LETTER.fullmatch(unicodedata.normalize("NFD", sign)):
        return sign
    return f"(U+{ord(sign):04X})"
