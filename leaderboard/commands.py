"""What the subcommands on agents and results do, once their arguments are parsed."""

import sys
import textwrap
from pathlib import Path

import typer

from agents.catalogue import BUILT_IN
from homeservice_env.errors import InputError, listing
from homeservice_env.files import write_whole
from homeservice_env.names import ENVIRONMENTS, SUITES
from homeservice_env.setting import Setting
from leaderboard import naming
from leaderboard import play as playing
from leaderboard import published as publishing
from leaderboard import verify as verifying
from leaderboard.boards import arrange, mark_superseded
from leaderboard.check import check_agent
from leaderboard.report import tables
from leaderboard.running.runner import Request, Summary, run_request
from leaderboard.running.worker import AgentError
from leaderboard.store import Store
from leaderboard.terminal import progress_bar, say


def list_all(home: str | None) -> None:
    say("Agents")
    for name, agent in BUILT_IN.items():
        say(f"  {name:<19}{agent.description}{' (a reference, not ranked)' * agent.reference}")
    for name, target in naming.installed_agents().items():
        say(f"  {name:<18} installed: {target}")
    if home is None:
        say("\nSuites")
        for name, (own_home, speakers, levels) in SUITES.items():
            say(f"  {name:<19}{len(speakers) * len(levels)} environments of home {own_home}")
    names = ENVIRONMENTS if home is None else [place.env for place in naming.choose_places(None, [], home)]
    say(
        "\nEnvironments\n"
        + textwrap.fill(
            "  ".join(names), 108, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
        )
    )


def complete(request: Request, out: Path) -> Summary:
    """Carry out a request, and say what was reused, run and lost."""
    try:
        with progress_bar() as progress:
            summary = run_request(request, Store(out), progress)
    except KeyboardInterrupt:
        say("Stopped. Finished runs are kept: the same command goes on from here.", error=True)
        raise
    if summary.failures:
        say(summary.failure_report() + "\n", error=True)
    for note in summary.notes:
        say(note)
    failed = sum(len(entry.wanted()) - len(entry.runs) for entry in summary.entries)
    say(f"Reused {summary.reused} runs, ran {summary.finished}" + f", {failed} failed" * bool(failed) + ".\n")
    return summary


def run(request: Request, out: Path) -> None:
    summary = complete(request, out)
    if summary.entries:
        current, _ = mark_superseded(Store(out).entries())
        current.sort(key=lambda entry: entry.time != summary.entries[0].time)  # this command's board first
        board = arrange(current, publishing.published_entries())[0]
        say(tables.as_text(tables.ranking(board)))
        if request.save:
            for entry in filter(lambda entry: entry.runs, summary.entries):
                say(f"Trained agents: {Store(out).saved_path(entry, *next(iter(entry.runs))).parent}")
        say(f"Curves and more: homeservice report {out}")
    if summary.failures:
        raise typer.Exit(1)


def paper(request: Request, out: Path) -> None:
    from leaderboard.paper import write_paper

    summary = complete(request, out)
    if summary.failures:
        raise typer.Exit(1)
    say(tables.as_text(write_paper(summary.entries, out)))
    say(f"Wrote figure1.png, figure2.png, figure3.png and claims.md in {out}")


def report(folder: Path, form: str, everything: bool, target: float | None) -> None:
    current, superseded = mark_superseded(Store(folder).entries())
    if form == "csv":
        tables.write_csv(current + superseded, sys.stdout)
        return
    from leaderboard.report.page import page

    boards = arrange(current + superseded * everything, publishing.published_entries(), everything)
    earlier = listing(dict.fromkeys(entry.label for entry in superseded))
    notes = [f"From before an edit, and shown only with --all: {earlier}."] * bool(earlier and not everything)
    render = {"text": tables.as_text, "markdown": tables.as_markdown, "latex": tables.as_latex}[form]
    for board in boards:
        say(render(tables.ranking(board, target)))
    write_whole(folder / "report.html", page(boards, notes, target).encode(errors="backslashreplace"))
    say("\n".join([*notes, f"Wrote {folder / 'report.html'}"]), error=form != "text")


def check(agent: str, settings: list[str], home: str | None) -> None:
    name = naming.parse_agent(agent, naming.parse_settings(settings))
    place, folder = next(iter(naming.choose_places(None if home else "dev", [], home).items()))
    findings = check_agent(name, Setting.find(folder, place.speaker, place.level))
    for rule, problem in findings:
        say(f"ok    {rule}" if problem is None else f"FAIL  {rule}\n{textwrap.indent(problem, ' ' * 6)}")
    if any(problem is not None for _, problem in findings):
        raise typer.Exit(1)


def play(
    env: str, home: str | None, seed: int, count: int, agent: str | None, settings: list[str], budget: int
) -> None:
    if settings and agent is None:
        raise InputError("--set gives parameters to an agent. Name one with --agent.")
    places = naming.choose_places(None, [env], home)
    if len(places) > 1:
        raise InputError(
            f"{env} has several ASR levels. Choose one of: {listing(place.env for place in places)}."
        )
    place, folder = places.popitem()
    setting = Setting.find(folder, place.speaker, place.level, seed)
    if agent is None:
        playing.play(setting, count, say, input)
    else:
        say(playing.watch(naming.parse_agent(agent, naming.parse_settings(settings)), setting, count, budget))


def verify(names: list[str], runs: int, home: str | None, jobs: int | None) -> None:
    passed = True
    for entry in verifying.find_entries(names):
        try:
            verdict = verifying.verify(entry, runs, home, jobs)
            say(verdict.text())
            passed &= verdict.reproduces
        except (InputError, AgentError) as error:
            say(f"{entry.label}: CANNOT BE VERIFIED. {error}")
            passed = False
    if not passed:
        raise typer.Exit(1)


def publish(folder: Path, out: Path) -> None:
    chosen = list(publishing.choose(mark_superseded(Store(folder).entries())[0]))
    for entry, reason in chosen:
        size = f"{len(entry.runs)} runs of {entry.recipe.checkpoints[-1]} dialogues"
        say(
            f"Left out {entry.label} ({size}): {reason}."
            if reason
            else f"Wrote {publishing.publish(entry, out)}"
        )
    if all(reason for _, reason in chosen):
        raise InputError(f"{folder} has no entry that can be published.")
