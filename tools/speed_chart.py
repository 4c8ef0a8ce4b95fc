"""Draw docs/speed.svg from the table of speed-ups in the README."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
CHART = ROOT / "docs" / "speed.svg"
TICKS = (0.5, 1, 2, 5, 10, 20, 50, 100)


def headlines() -> dict[str, str]:
    """Each row's work, and its speed-up as written."""
    text = (ROOT / "README.md").read_text()
    rows = re.findall(r"^\| (.+) \| ([\d.]+x) \|$", text, re.M)
    return {work.replace("`", ""): ratio for work, ratio in rows}


def draw(path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    rows = headlines()
    ratios = [float(ratio.removesuffix("x")) for ratio in rows.values()]
    # Text stays text, and the same table gives the same file.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure = Figure((9, 0.27 * len(rows) + 0.6), layout="constrained")
        axes = figure.subplots()
        colours = ["#0072B2" if ratio >= 1 else "#D55E00" for ratio in ratios]
        bars = axes.barh(list(rows), [ratio - 1 for ratio in ratios], left=1, color=colours)
        axes.bar_label(bars, list(rows.values()), padding=3)
        axes.set(xscale="log", xlim=(min(ratios) / 2.2, max(ratios) * 3))
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Speed-up on an H100, on a log scale")
        axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
        axes.axvline(1, color="black", linewidth=0.8)
        axes.minorticks_off()
        axes.tick_params(left=False)
        axes.spines[["left", "top", "right"]].set_visible(False)
        figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    draw(CHART)
