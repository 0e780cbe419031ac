"""A bar chart of the rates that are compared with N, the rate of plain nginx."""

from html import escape

from .report import Line, amount

WIDTH, LEFT, RIGHT, TOP = 820, 250, 90, 64
BAR, GAP = 15, 13
# The chart has its own background, so that it reads the same on light and dark pages.
BACKGROUND, FOREGROUND, OURS, PEER = "#f6f8fa", "#1f2328", "#0969da", "#8c959f"


def draw(lines: list[Line]) -> str:
    shown = [line for line in lines if line.against == "N"]
    baseline = shown[0].baseline or 0
    longest = max(baseline, *(max(line.figure or 0, line.peer or 0) for line in shown))
    scale = (WIDTH - LEFT - RIGHT) / longest

    bars, y = [], TOP
    for line in shown:
        rates = [(rate, fill) for rate, fill in ((line.figure, OURS), (line.peer, PEER)) if rate]
        bars.append(_text(LEFT - 10, y + BAR * len(rates) / 2, line.work, "end"))
        for rate, fill in rates:
            bars.append(_box(LEFT, y + 1, rate * scale, BAR - 2, fill))
            bars.append(_label(LEFT + rate * scale + 6, y + BAR / 2, amount(rate, "rate")))
            y += BAR
        y += GAP

    x = LEFT + baseline * scale
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {y}"',
        f' role="img" font-family="system-ui, sans-serif" font-size="13" fill="{FOREGROUND}">',
        "<title>Operations a second: Onceward, its peers and plain nginx</title>",
        f'<rect width="{WIDTH}" height="{y}" rx="8" fill="{BACKGROUND}"/>',
        _box(16, 14, 12, 12, OURS),
        _text(34, 20, "Onceward"),
        _box(120, 14, 12, 12, PEER),
        _text(138, 20, "Peer: axum-idempotent on Redis for keys, graphile_worker for effects"),
        f'<path d="M{x:.0f} {TOP - 8}V{y - 8}" stroke="{FOREGROUND}" stroke-dasharray="3 3"/>',
        _text(x, TOP - 18, f"N, plain nginx: {amount(baseline, 'rate')}", "middle"),
        *bars,
        "</svg>\n",
    ]
    return "\n".join(parts)


def _box(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{height}" fill="{fill}"/>'


def _text(x: float, middle: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{middle + 4.5:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def _label(x: float, middle: float, words: str) -> str:
    """Text that hides the baseline's line where they cross."""
    halo = f'stroke="{BACKGROUND}" stroke-width="6" stroke-linejoin="round" paint-order="stroke"'
    return f"<g {halo}>{_text(x, middle, words)}</g>"
