"""An SVG bar chart of ratios. The scale is logarithmic, and bars start at 1."""

from html import escape
from math import ceil, floor, log2

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 190, 50, 74, 12
BAR, GAP = 10, 6
COLOURS = ("#0072b2", "#e69f00")


def bar_chart(title: str, series: list[str], ratios: dict[str, dict[str, float]]) -> str:
    """Takes the ratios by label, and then by series."""
    powers = [log2(value) for bars in ratios.values() for value in bars.values()]
    lowest, highest = floor(min(-1, *powers)), ceil(max(1, *powers))
    pitch = BAR * len(series) + GAP
    end = TOP + pitch * len(ratios)

    def x_of(value: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (log2(value) - lowest) / (highest - lowest)

    shapes = [_box(0, 0, WIDTH, end + BOTTOM, "white"), _text(LEFT, 22, title, size=15)]
    for index, name in enumerate(series):
        shapes += [_box(LEFT + 90 * index, 34, BAR, BAR, COLOURS[index]),
                   _text(LEFT + 90 * index + BAR + 5, 43, name)]
    for power in range(lowest, highest + 1):
        x = x_of(2 ** power)
        tick = f"{2 ** power}x" if power >= 0 else f"1/{2 ** -power}"
        shapes += [_box(x - 0.5, TOP - GAP, 1, end - TOP + GAP, "#ddd" if power else "#222"),
                   _text(x, TOP - GAP - 4, tick, anchor="middle")]
    for row, (label, bars) in enumerate(ratios.items()):
        top = TOP + pitch * row
        shapes.append(_text(LEFT - 10, top + (pitch - GAP) / 2 + 4, label, anchor="end"))
        for index, name in enumerate(series):
            left, right = sorted((x_of(1), x_of(bars[name])))
            y = top + BAR * index
            shapes += [_box(left, y, right - left, BAR - 1, COLOURS[index]),
                       _text(right + 4, y + BAR - 2, f"{bars[name]:.2f}", size=9)]

    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}"'
                      f' height="{end + BOTTOM}" viewBox="0 0 {WIDTH} {end + BOTTOM}"'
                      ' font-family="sans-serif" fill="#222">',
                      f"<title>{escape(title)}</title>", *shapes, "</svg>\n"])


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:g}" width="{width:.1f}" height="{height:g}" fill="{colour}"/>'


def _text(x: float, y: float, text: str, size: int = 12, anchor: str = "start") -> str:
    return (f'<text x="{x:.1f}" y="{y:g}" font-size="{size}" text-anchor="{anchor}">'
            f"{escape(text)}</text>")
