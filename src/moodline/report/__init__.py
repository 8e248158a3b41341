"""What a run found, for people: HTML pages, plots and a Markdown summary."""

from moodline.report.pages import write_evaluation_report, write_report
from moodline.report.summary import summary_markdown

__all__ = ["summary_markdown", "write_evaluation_report", "write_report"]
