"""`mintalign inspect`."""

import json
import textwrap
from dataclasses import replace
from pathlib import Path

import click

from mintalign.cli import options
from mintalign.formats.table import printable

_WIDTH = 100


@click.command(
    "inspect",
    epilog=options.examples(
        "mintalign inspect",
        "mintalign inspect exp/tri2b",
        "mintalign inspect exp/tri2b/graph/HCLG.fst -m exp/tri2b",
    ),
)
@click.argument("path", metavar="[MODEL_OR_GRAPH]", type=options.PATH, required=False)
@options.model_options
@click.option("--json", "as_json", is_flag=True, help="Print the same facts as a JSON object.")
def command(path: Path | None, model: options.ModelChoice, as_json: bool) -> None:
    """Describe a model or a graph: its sizes, phones and features.

    MODEL_OR_GRAPH is anything that --model or decode's --graph takes; without it, the bundled
    English model. Give a graph and --model to see whether the one was made for the other.
    """
    from mintalign.tasks.inspect import describe_graph, describe_model, is_graph

    if path is not None and is_graph(path):
        facts = describe_graph(path, model.load() if model.path else None)
    elif path is not None and model.path is not None:
        raise click.UsageError(f"{path} is not a graph, so --model would be a second model.")
    else:
        facts = describe_model(replace(model, path=path or model.path).load())
    print(json.dumps(facts, ensure_ascii=False, indent=1) if as_json else _listing(facts))


def _listing(facts: dict[str, str]) -> str:
    indent, lines = max(map(len, facts)) + 2, []
    wrapper = textwrap.TextWrapper(_WIDTH - indent, break_long_words=False, break_on_hyphens=False)
    for heading, fact in facts.items():
        parts = [part for line in fact.split("\n") for part in wrapper.wrap(printable(line))]
        lines.append(heading.ljust(indent) + ("\n" + " " * indent).join(parts))
    return "\n".join(lines)
