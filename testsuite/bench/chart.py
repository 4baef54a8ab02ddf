"""Draws run-time ratios as bars, on a logarithmic scale."""
import html
import math

LEFT, WIDTH, ROW, TOP = 190, 480, 26, 40
TICKS = [1, 2, 5, 10, 20, 50, 100, 200]


def bar_chart(title: str, ratios: dict[str, float]) -> str:
    ticks = TICKS[:1 + sum(tick < max(ratios.values()) for tick in TICKS[:-1])]
    bottom = TOP + ROW * len(ratios)

    def length(ratio: float) -> float:
        return WIDTH * math.log(max(ratio, 1)) / math.log(max(ticks[-1], 2))

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 60}" height="{bottom + 30}" '
             'font-family="sans-serif" font-size="13">', '<rect width="100%" height="100%" fill="white"/>',
             f'<text x="10" y="22" font-weight="bold">{html.escape(title)}</text>']
    for tick in ticks:
        x = f"{LEFT + length(tick):.0f}"
        parts += [f'<path d="M{x} {TOP}V{bottom}" stroke="#ddd"/>',
                  f'<text x="{x}" y="{bottom + 18}" text-anchor="middle" fill="#555">{tick}&#215;</text>']
    for row, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda item: item[1])):
        y = TOP + ROW * row
        colour = "#c2410c" if name.startswith("arctally") else "#64748b"
        parts += [f'<text x="{LEFT - 8}" y="{y + 17}" text-anchor="end">{html.escape(name)}</text>',
                  f'<rect x="{LEFT}" y="{y + 4}" width="{max(length(ratio), 1):.1f}" height="18" fill="{colour}"/>',
                  f'<text x="{LEFT + length(ratio) + 6:.0f}" y="{y + 17}">{ratio:.{2 if ratio < 10 else 0}f}</text>']
    return "\n".join([*parts, "</svg>\n"])
