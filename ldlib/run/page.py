"""An executed notebook as one HTML file that loads nothing and runs no script."""

import base64
import re
import sys
from collections.abc import Collection, Mapping
from html import escape, unescape
from pathlib import Path
from typing import Any

from math_core import LatexError, LatexToMathML
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments.formatters import HtmlFormatter

GENERATOR = '<meta name="generator" content="ldlib">'
_FOLDED = '<details class="code"><summary>Code</summary>'
_ASSETS = Path(__file__).parent / "assets"
_POLICY = "default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'"


class _Renderer(IPythonRenderer):
    """Markdown with maths as MathML. It notes the headings, and links only to pages that will be there."""

    def __init__(self, siblings: Collection[str]) -> None:
        super().__init__(escape=False, allow_harmful_protocols=False)
        self.siblings = siblings
        self.headings: list[tuple[int, str, str]] = []
        self.converter = LatexToMathML(fancy_error=False)

    def maths(self, latex: str, *, block: bool) -> str:
        try:
            mathml = self.converter.convert_with_global_state(latex, displaystyle=block)
        except LatexError as error:
            print(f"The report shows this maths as its source, {latex.strip()!r}: {error}", file=sys.stderr)
            return f'<code class="bad-maths">{escape(latex)}</code>'
        return f'<span class="equation">{mathml}</span>' if block else mathml

    def inline_math(self, body: str) -> str:
        return self.maths(body, block=False)

    def block_math(self, body: str) -> str:
        return self.maths(body, block=True)

    def latex_environment(self, name: str, body: str) -> str:
        return self.maths(f"\\begin{{{name}}}{body}\\end{{{name}}}", block=True)

    def block_html(self, html: str) -> str:
        """JupyterLab also typesets maths inside raw HTML, such as the summary of an answer that unfolds."""
        return re.sub(r"(?<!\\)\$([^$]+)\$", lambda found: self.inline_math(unescape(found[1])), html) + "\n"

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        anchor = escape(unescape(re.sub("<[^>]*>", "", text)).replace(" ", "-"))  # As JupyterLab makes it.
        repeats = sum(other == text for _, other, _ in self.headings)
        self.headings.append((level, text, f"{anchor}-{repeats}" if repeats else anchor))
        return f'<h{level} id="{self.headings[-1][2]}">{text}</h{level}>\n'

    def link(self, text: str, url: str, title: str | None = None) -> str:
        path, mark, anchor = url.partition("#")
        if path.endswith(".ipynb") and Path(path).stem in self.siblings:
            return super().link(text, f"../{Path(path).stem}/report.html{mark}{anchor}", title)
        if path.endswith(".ipynb"):
            return f'<span data-notebook="{escape(Path(path).stem)}">{text}</span>'
        return super().link(text, url, title) if not path or re.match("(https?|mailto):", path) else text


def render(notebook: Any, *, show_code: bool, siblings: Collection[str] = ()) -> str:
    """`siblings` are the notebooks whose reports will be in folders beside this one's, under an index."""
    renderer = _Renderer(siblings)
    markdown, parts = MarkdownWithMath(renderer), []
    for cell in notebook.cells:
        if "remove-cell" in cell.metadata.get("tags", ()):
            continue
        if cell.cell_type == "markdown":
            renderer.attachments = cell.get("attachments", {})
            parts.append(markdown.render(cell.source))
        elif cell.cell_type == "code":
            outputs = "\n".join(_output(output, markdown) for output in cell.outputs)
            parts.append(_code_cell(cell, outputs, show_code, renderer))
    body = "\n".join(parts)
    if not show_code:  # Neighbouring cells unfold together.
        body = body.replace(f"</details>\n{_FOLDED}", "")
    sections = [f'<li><a href="#{anchor}">{text}</a></li>' for level, text, anchor in renderer.headings if level == 2]
    if len(sections) >= 4:
        body = body.replace("<h2 ", f'<nav class="contents"><ul>{"".join(sections)}</ul></nav>\n<h2 ', 1)
    if siblings:
        body = f'<nav class="up"><a href="../index.html">All reports</a></nav>\n{body}'
    return _page(re.sub("<[^>]*>", "", renderer.headings[0][1]) if renderer.headings else "Report", body)


def render_index(notebooks: Mapping[str, Mapping[str, Any]]) -> str:
    """For each group of executed notebooks: their titles, as links, and their opening paragraphs."""
    markdown, parts = MarkdownWithMath(_Renderer(())), ["<h1>ldlib reports</h1>"]
    for group, members in notebooks.items():
        parts.append(f"<h2>{escape(group)}</h2>" if group else "")
        for name, notebook in members.items():
            text = markdown.render("\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown"))
            title, opening = re.search("<h1.*?>(.*?)</h1>", text), re.search("<p>.*?</p>", text, re.DOTALL)
            number = f"{name[:2]}. " if group and re.match(r"[A\d]\d_", name) else ""
            parts.append(f'<h3>{number}<a href="{name}/report.html">{title[1] if title else name}</a></h3>')
            parts.append(opening[0] if opening else "")
    return _page("ldlib reports", "\n".join(parts))


def _code_cell(cell: Any, outputs: str, show_code: bool, renderer: _Renderer) -> str:
    """What is folded in JupyterLab is folded here, under its opening comment."""
    tags, hidden = cell.metadata.get("tags", ()), cell.metadata.get("jupyter", {})
    if "remove-input" in tags or not cell.source.strip():
        return outputs
    code = renderer.block_code(cell.source, "python")
    if not show_code:
        return f"{_FOLDED}{code}</details>{outputs}"
    if not hidden.get("source_hidden") and "injected-parameters" not in tags:
        return f'<details class="code shown" open><summary>Code</summary>{code}</details>{outputs}'
    label = escape(cell.source.partition("\n")[0].strip("# ")) if cell.source.startswith("#") else "Code"
    if hidden.get("outputs_hidden"):
        return f"<details><summary>{label}</summary>{code}{outputs}</details>"
    return f'<details class="code"><summary>{label}</summary>{code}</details>{outputs}'


def _output(output: Any, markdown: MarkdownWithMath) -> str:
    data = output.get("data") or {"text/plain": output.get("text", "")}
    about = output.get("metadata", {})
    if about.get("is_caption"):  # The page has it inside its figure.
        return ""
    if "image/png" in data:
        image = about | about.get("image/png", {})
        alt = escape(image.get("alt") or data.get("text/plain", "Figure"))
        width = f' width="{int(image["width"])}"' if "width" in image else ""
        source = f"data:image/png;base64,{data['image/png'].strip()}"
        picture = data.get("text/html") or f'<img alt="{alt}"{width} src="{source}">'
        caption = f"<figcaption>{about['caption']}</figcaption>" if "caption" in about else ""
        return f'<figure><label><input type="checkbox" aria-label="Enlarge">{picture}</label>{caption}</figure>'
    if "text/html" in data:
        return f'<div class="output">{data["text/html"]}</div>'
    if text := data.get("text/markdown") or data.get("text/latex"):
        return markdown.render(text)
    return f'<pre class="output">{escape(data["text/plain"])}</pre>' if data.get("text/plain") else ""


def _page(title: str, body: str) -> str:
    style = (_ASSETS / "report.css").read_text(encoding="utf-8")
    if 'class="highlight"' in body:
        style += "\n".join(HtmlFormatter(style="xcode").get_token_style_defs(".highlight"))
    if "<math" in body:
        font = base64.b64encode((_ASSETS / "maths.woff2").read_bytes()).decode()
        style += "\n/* STIX Two Math: copyright The STIX Fonts Project Authors, SIL Open Font License 1.1 */\n"
        style += f"@font-face {{ font-family: 'Report Maths'; src: url(data:font/woff2;base64,{font}); }}"
    return (
        f'<!doctype html>\n<html lang="en-GB">\n<head>\n<meta charset="utf-8">\n{GENERATOR}\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{title}</title>\n<style>\n{style}\n</style>\n</head>\n<body>\n<main>\n{body}\n</main>\n</body>\n</html>\n"
    )
