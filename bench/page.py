"""Turns a results file into the tables and the plot of docs/performance.md."""

from pathlib import Path

from . import report
from .report import Record
from .sections import GROUPS

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
BEGIN, END = "<!-- The benchmark's --publish writes from here. -->\n", "<!-- It writes up to here. -->\n"
OTHERS = "Other figures"  # Those of a results file that names no sections.


def _table(figures: list[Record]) -> str:
    rivals = list(dict.fromkeys(name for figure in figures for name in figure.get("rivals", ())))
    rows = [[*report.HEADINGS, *rivals], ["---"] * (len(report.HEADINGS) + len(rivals))]
    for figure in figures:
        scores = figure.get("rivals", {})
        rows.append(
            report.cells(figure) + [report.ratio(scores[name]) if name in scores else "" for name in rivals]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def markdown(results: Record, plot: str = "") -> str:
    """Return the machine, any link to a plot, and a table for each group of sections."""
    group_of = {section: group for group, sections in GROUPS.items() for section in sections}
    parts = [report.machine_line(results["machine"])]
    if plot:
        parts.append(f"![Each ratio that has a target, and the ratio of each Linux workload]({plot})")
    for group in [*GROUPS, OTHERS]:
        if figures := [
            one for one in results["figures"] if group_of.get(one.get("section"), OTHERS) == group
        ]:
            parts += [f"### {group}", _table(figures)]
    return "\n\n".join(parts)


def with_figures(page: str, figures: str) -> str:
    """Return the page with other text between its two marks."""
    start, end = page.index(BEGIN) + len(BEGIN), page.index(END)
    return f"{page[:start]}\n{figures}\n\n{page[end:]}"


def publish(results: Record) -> None:
    """Rewrite the page's tables, and the plot beside it."""
    from . import plots

    plot = PAGE.with_suffix(".svg")
    plots.draw_summary(results["figures"], plot)
    PAGE.write_text(with_figures(PAGE.read_text(), markdown(results, plot.name)))
