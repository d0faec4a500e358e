"""Draws figures as pairs of bars, in SVG."""

from html import escape

from figures import Figure, rounded

WIDTH, ROW, LABELS, BARS = 760, 52, 250, 300
COLOURS = ("#0b7a5b", "#9aa3ad")


def plot(figures: list[Figure]) -> str:
    height = ROW * len(figures) + 20
    parts = [f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>']
    for index, figure in enumerate(figures):
        top = 16 + index * ROW
        better = "more" if figure.unit == "calls/s" else "less"
        parts.append(f'<text x="16" y="{top + 14}" font-weight="600">{escape(figure.what)}</text>')
        parts.append(f'<text x="16" y="{top + 31}" fill="#59636e">{figure.unit}; {better} is better</text>')
        for line, (name, value) in enumerate([("toolward", figure.ours), (figure.against, figure.baseline)]):
            length, y = max(2, BARS * value / max(figure.ours, figure.baseline)), top + line * 19
            parts.append(f'<rect x="{LABELS}" y="{y}" width="{length:.0f}" height="16" fill="{COLOURS[line]}"/>')
            parts.append(f'<text x="{LABELS + length + 8:.0f}" y="{y + 13}">{rounded(value)} {escape(name)}</text>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}"'
    return "\n".join([f'{opening} font-family="sans-serif" font-size="13" fill="#1f2328">', *parts, "</svg>\n"])
