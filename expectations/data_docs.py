"""Great Expectations' Data Docs, as one page that needs no network."""

import html
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView
from jinja2 import pass_context

from moodline.expectations.verdict import Verdict


class _EscapingView(DefaultJinjaPageView):
    """The stock view writes table cells, and so the tweets that fail an expectation, as raw HTML."""

    @pass_context
    def render_content_block(self, context: Any, block: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(block, list):
            return " ".join(str(self.render_content_block(context, item)) for item in block)
        if block is None or (isinstance(block, dict) and "content_block_type" in block):
            return super().render_content_block(context, block, *args, **kwargs)
        return html.escape(str(block))


def write_data_docs(verdicts: Iterable[Verdict], folder: Path) -> Path:
    """Write `index.html` into the folder, and return its path.

    The stock site loads its styles and scripts from the web, so its sections go into a page of ours.
    """
    verdicts = list(verdicts)
    renderer = ValidationResultsPageRenderer()
    documents = [renderer.render(result) for verdict in verdicts for result in verdict.results]
    view = _EscapingView(custom_views_directory=str(Path(__file__).parent))
    page = view.env.get_template("data_docs.html").render(
        failures=[check for verdict in verdicts for check in verdict.checks if not check.passed],
        documents=[document.to_json_dict() for document in documents],
    )
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "index.html"
    path.write_text(page, encoding="utf-8")
    return path
