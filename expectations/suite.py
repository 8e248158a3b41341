"""Runs one suite on one table, and puts its results into sentences."""

import json
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.exceptions import GreatExpectationsError
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

from moodline.errors import MoodlineError
from moodline.expectations.verdict import Finding, Verdict

_LONGEST_EXAMPLE = 100


def run_suite(path: Path, table: pd.DataFrame) -> Verdict:
    suite = gx.ExpectationSuite(path.stem, _read_expectations(path))
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("moodline").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": table})
    validation: Any = batch.validate(suite)
    # Results come back grouped by column, and the suite's order decides which failure is told first.
    results = sorted(validation.results, key=lambda result: result.expectation_config.meta["number"])
    return Verdict(tuple(_finding(result, path, table) for result in results), (validation,))


def _read_expectations(path: Path) -> list[Expectation]:
    try:
        entries = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise MoodlineError(f"The suite {path} cannot be read ({error}): give a JSON file.") from error
    entries = entries.get("expectations") if isinstance(entries, dict) else None
    if not entries or not isinstance(entries, list):
        raise MoodlineError(f'The suite {path} expects nothing: give it a list named "expectations".')
    return [_expectation(entry, number, path) for number, entry in enumerate(entries, start=1)]


def _expectation(entry: Any, number: int, path: Path) -> Expectation:
    """Built one by one, because a suite drops an expectation that it cannot build and carries on."""
    try:
        meta = {**(entry.get("meta") or {}), "number": number}
        return ExpectationConfiguration(**entry | {"id": None, "meta": meta}).to_domain_obj()
    except (GreatExpectationsError, AttributeError, TypeError, ValueError) as error:
        raise MoodlineError(
            f"Expectation {number} in {path} is not valid ({_one_line(error)}): correct its type or kwargs."
        ) from error


def _finding(result: Any, path: Path, table: pd.DataFrame) -> Finding:
    config = result.expectation_config
    description = config.description or f"{config.type} on {config.kwargs.get('column', 'the table')}"
    if crash := _crash(result.exception_info):
        # Critical at any severity: a check that did not run has protected nobody.
        columns = ", ".join(table.columns)
        message = f"'{description}' in {path.name} could not run ({crash}): the columns are {columns}."
        return Finding(description, passed=False, critical=True, message=message)
    message = (
        "" if result.success else _own_message(result, table) or _plain_message(result, description, path)
    )
    return Finding(description, bool(result.success), config.severity == "critical", message)


def _crash(info: dict[str, Any]) -> str:
    """The error of an expectation that raised. It comes alone, or as one for each metric that failed."""
    for report in [info] if "raised_exception" in info else info.values():
        if report["raised_exception"]:
            return _one_line(report["exception_message"]) or "no reason given"
    return ""


def _own_message(result: Any, table: pd.DataFrame) -> str:
    """Fill in `meta.message` from the first row that failed, the kwargs and the observed value."""
    config, seen = result.expectation_config, result.result
    first = (seen.get("partial_unexpected_index_list") or [0])[0]
    try:
        row: dict[str, Any] = next(iter(table.iloc[first : first + 1].to_dict("records")), {})
        fields = row | config.kwargs | {"observed": seen.get("observed_value")}
        return config.meta["message"].format_map(fields)
    except (AttributeError, LookupError, TypeError, ValueError):
        return ""


def _plain_message(result: Any, description: str, path: Path) -> str:
    seen = result.result
    if examples := seen.get("partial_unexpected_list"):
        evidence = f"{seen['unexpected_count']:,} unexpected, such as {examples[0]!r:.{_LONGEST_EXAMPLE}}"
    else:
        evidence = f"found {seen.get('observed_value')!s:.{_LONGEST_EXAMPLE}}"
    return f"'{description}' in {path.name} is not met ({evidence}): mend the data, or relax the suite."


def _one_line(error: object) -> str:
    return " ".join(str(error).split()).rstrip(".")
