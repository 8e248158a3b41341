"""The transformer's two targets, through the real command line. Each takes half an hour or more on a CPU.

    python benchmarks/encoder.py sentiment140 DATA [--encoder NAME] [--json FILE]
    python benchmarks/encoder.py semeval DATA [--encoder NAME] [--json FILE]

DATA holds `sentiment140/train.csv.gz` and `semeval2017/{train,test}.tsv`. Set MOODLINE_HOME to a scratch
folder: a run that is killed resumes from there. The exit status is 1 if the winner misses the target.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple


class Target(NamedTuple):
    arguments: str
    metric: str
    least: float


TARGETS = {
    "sentiment140": Target("sentiment140/train.csv.gz --labels 0=negative,4=positive", "accuracy", 0.85),
    "semeval": Target(
        "semeval2017/train.tsv --test semeval2017/test.tsv --metric macro_recall", "macro_recall", 0.70
    ),
}


def train(name: str, data: Path, encoder: str | None) -> dict[str, Any]:
    """What `--json` prints, and what the run cost."""
    words = [str(data / word) if "/" in word else word for word in TARGETS[name].arguments.split()]
    words += ["--variants", "encoder,blend,nbsvm", "--name", f"encoder-{name}", "--force", "--json"]
    words += ["--encoder", encoder] if encoder else []
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "moodline", "train", *words], stdout=subprocess.PIPE, check=True
    )
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(done.stdout) | {
        "minutes": (time.perf_counter() - start) / 60,
        "cpu_minutes": (usage.ru_utime + usage.ru_stime) / 60,
        "peak_gigabytes": usage.ru_maxrss / 1e6,
    }


def show(facts: dict[str, Any], metric: str) -> None:
    print(f"| Variant | Validation | Test {metric} (95% interval) | Tweets/s, one core | MB |")
    print("|---|---|---|---|---|")
    for name, figures in facts["variants"].items():
        low, high = figures["intervals"][metric]
        print(
            f"| {name}{' (winner)' * (name == facts['winner'])} | {100 * figures['validation_score']:.2f}"
            f" | {100 * figures[metric]:.2f} ({100 * low:.1f} to {100 * high:.1f})"
            f" | {figures['texts_per_second']:,.0f} | {figures['model_bytes'] / 1e6:.0f} |"
        )
    print(f"\n{facts['rows']['train']:,} training and {facts['rows']['test']:,} test rows.")
    print("{minutes:.0f} minutes, {cpu_minutes:.0f} of CPU time; {peak_gigabytes:.1f} GB.".format(**facts))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--encoder")
    parser.add_argument("--json", type=Path, help="Where to keep the run's figures.")
    options = parser.parse_args()
    target, facts = TARGETS[options.target], train(options.target, options.data, options.encoder)
    if options.json:
        options.json.write_text(json.dumps(facts, indent=2), encoding="utf-8")
    show(facts, target.metric)
    met = facts["variants"][facts["winner"]][target.metric] >= target.least
    print(f"The target of {100 * target.least:.1f} is {'met' if met else 'missed'}.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
