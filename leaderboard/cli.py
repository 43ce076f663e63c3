"""The `homeservice` command. Each subcommand imports what it needs, so that --help is quick."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from leaderboard import translator_cli
from leaderboard.records import BUDGET, SEEDS

app = typer.Typer(
    help="A benchmark for voice assistants that learn one person's hard-to-recognise speech.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(translator_cli.app, name="translator")

AGENT_HELP = "[LABEL=] and a built-in or installed name, file.py:Class or module:Class."
Home = Annotated[str | None, Option(help="A home's folder, from `simulate` or `enrol`.")]
Jobs = Annotated[int | None, Option(help="Runs at a time.  [default: one for each core]")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A parameter of the agents.")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Results = Annotated[Path, Option(metavar="DIR", help="The results folder. Runs that it holds are reused.")]
Force = Annotated[bool, Option("--force", help="Replace the home that is there.")]
Seeds = Annotated[int, Option(help="Runs in each environment.")]
Budget = Annotated[int, Option(help="Training dialogues in a run.")]
Envs = Annotated[list[str] | None, Option(metavar="ID...", help="Environments or speakers, not a suite.")]
Suite = Annotated[str | None, Option(help="paper (the default), dev, all or translated.")]


@app.command("list")
def list_all(home: Home = None) -> None:
    """Show the agents, suites and environments."""
    from leaderboard import commands

    commands.list_all(home)


@app.command()
def run(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help=AGENT_HELP)],
    out: Results,
    suite: Suite = None,
    env: Envs = None,
    home: Home = None,
    seeds: Seeds = SEEDS,
    dialogues: Budget = BUDGET,
    settings: Settings = None,
    jobs: Jobs = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="For one run.  [default: an hour]")
    ] = None,
    scheduler: Scheduler = None,
    save: Annotated[bool, Option("--save", help="Store each trained agent in DIR/saved.")] = False,
) -> None:
    """Train, test and rank agents, beside the published ones."""
    from leaderboard import commands, naming
    from leaderboard.running.runner import Request

    params = naming.parse_settings(settings or [])
    names = [naming.parse_agent(agent, params) for agent in dict.fromkeys(agents)]
    places = naming.choose_places(suite, env or [], home)
    commands.run(Request(names, places, seeds, dialogues, jobs, timeout, scheduler, save, _typed()), out)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    csv: Annotated[bool, Option("--csv", help="Print every checkpoint of DIR's runs instead.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the table as Markdown.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print the table as LaTeX.")] = False,
    everything: Annotated[
        bool, Option("--all", help="Add all published lines and earlier versions.")
    ] = False,
    target: Annotated[float | None, Option(help="Count the dialogues needed for this reward.")] = None,
) -> None:
    """Print the ranking and write DIR/report.html."""
    from leaderboard import commands

    forms = [form for form, chosen in (("csv", csv), ("markdown", markdown), ("latex", latex)) if chosen]
    if len(forms) > 1:
        raise typer.BadParameter("Choose one of --csv, --markdown and --latex.")
    commands.report(folder, forms[0] if forms else "text", everything, target)


@app.command()
def paper(
    out: Results,
    env: Envs = None,
    seeds: Seeds = SEEDS,
    dialogues: Budget = BUDGET,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Redraw the paper's figures and test its claims."""
    from leaderboard import commands, naming
    from leaderboard.paper import AGENTS
    from leaderboard.running.runner import Request

    names, places = (
        [naming.parse_agent(agent, {}) for agent in AGENTS],
        naming.choose_places(None, env or [], None),
    )
    commands.paper(Request(names, places, seeds, dialogues, jobs, scheduler=scheduler, command=_typed()), out)


@app.command()
def check(
    agent: Annotated[str, Argument(metavar="AGENT", help=AGENT_HELP)],
    settings: Settings = None,
    home: Home = None,
) -> None:
    """Test a plug-in against the contract, in a few seconds."""
    from leaderboard import commands

    commands.check(agent, settings or [], home)


@app.command()
def play(
    env: Annotated[str, Argument(metavar="ID", help="Such as HomeService-spk07-asr150.")],
    agent: Annotated[str | None, Option(help="Watch this agent instead of playing.")] = None,
    count: Annotated[int, Option(min=1, max=10_000, help="Dialogues to play.")] = 5,
    dialogues: Annotated[int, Option(min=0, help="Training dialogues for the agent first.")] = BUDGET,
    seed: Annotated[int, Option(min=0, help="The run's seed.")] = 0,
    settings: Settings = None,
    home: Home = None,
) -> None:
    """Take the dialogue manager's seat, or watch an agent."""
    from leaderboard import commands

    commands.play(env, home, seed, count, agent, settings or [], dialogues)


@app.command()
def verify(
    entries: Annotated[
        list[str] | None, Argument(help="Published labels, entry files or results folders.")
    ] = None,
    runs: Annotated[int, Option(min=1, help="Runs to repeat for each entry.")] = 4,
    home: Home = None,
    jobs: Jobs = None,
) -> None:
    """Repeat some runs of entries (all published ones by default)."""
    from leaderboard import commands

    commands.verify(entries or [], runs, home, jobs)


@app.command()
def publish(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where the entry files go.")],
) -> None:
    """Write each of DIR's entries as one file, for submitting."""
    from leaderboard import commands

    commands.publish(folder, out)


@app.command()
def simulate(
    seed: Annotated[int, Option(min=0, help="Another seed gives other speakers.")],
    out: Annotated[Path, Option(metavar="HOME", help="The folder to write.")],
    tree: Annotated[Path | None, Option(help="One goal a line.  [default: the built-in tree]")] = None,
    force: Force = False,
) -> None:
    """Make a home of 15 new simulated speakers, for any tree."""
    from leaderboard.homes.simulate import simulate_command

    simulate_command(tree, seed, out, force)


@app.command()
def enrol(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="A recogniser's log (several are combined), a folder SPEAKER/COMMAND/*.wav, or a table of "
            "sentences and their commands.",
        ),
    ],
    out: Annotated[Path, Option(metavar="HOME", help="The folder to write.")],
    tree: Annotated[Path | None, Option(help="One goal a line. Sentences need none.")] = None,
    features: Annotated[Path | None, Option(help="A table of speaker features.")] = None,
    skip: Annotated[bool, Option("--skip-incomplete", help="Leave out speakers who lack a command.")] = False,
    jobs: Annotated[
        int | None, Option(min=1, help="Recordings at a time.  [default: one for each core]")
    ] = None,
    force: Force = False,
) -> None:
    """Make a home from your own logs, recordings or sentences."""
    from leaderboard.homes.enrol import enrol_command

    enrol_command(inputs, tree, out, features, skip, jobs or -1, force)


def _typed() -> str:
    return shlex.join(["homeservice", *sys.argv[1:]])


def _spread_envs(arguments: list[str]) -> list[str]:
    """`--env A B` as `--env A --env B`, which is all that typer takes; unless the agents are yet to come."""
    spread: list[str] = []
    for argument in arguments:
        follows_value = spread[-2:-1] == ["--env"] and not argument.startswith("-")
        spread += ["--env", argument] if follows_value and not arguments[1].startswith("-") else [argument]
    return spread


def main() -> None:
    stream: Any
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(_spread_envs(sys.argv[1:]), prog_name="homeservice")
    except Exception as error:
        from homeservice_env.errors import InputError
        from leaderboard.running.worker import AgentError
        from leaderboard.terminal import say

        if not isinstance(error, InputError | AgentError | OSError):
            raise
        say(f"Error: {error}", error=True)
        sys.exit(1 if isinstance(error, AgentError) else 2)
