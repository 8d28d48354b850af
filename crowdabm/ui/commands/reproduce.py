from functools import partial
from typing import Annotated

from typer import Option
lazy from loky import cpu_count

from crowdabm.ui import options
lazy from crowdabm.experiments.execution.pools import spread
lazy from crowdabm.papers import EXHIBITS, TOGETHER, Exhibit, Simulator, make
lazy from crowdabm.results import files
lazy from crowdabm.ui import terminal
lazy from crowdabm.ui.reports import papers


def reproduce(
    seed: Annotated[int, Option(help="One seed gives one result.")] = 1,
    effort: Annotated[
        float, Option(help="Multiplies the tasks simulated. 4 halves the intervals.")
    ] = 1.0,
    jobs: Annotated[
        int | None, Option(min=1, help="Local processes. Default: one per core.")
    ] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Regenerate both papers' figures, and test their claims."""
    simulator = Simulator(seed, effort)
    folder = out or files.new_folder("papers")
    files.check_free(folder, papers.FILES, overwrite)
    parts = [TOGETHER, *((name,) for name in EXHIBITS if name not in TOGETHER)]
    processes = min(jobs or cpu_count(), len(parts))
    made: dict[str, Exhibit] = {}
    with terminal.progress("Figures") as show:
        for part in spread(partial(make, simulator=simulator), parts, processes):
            made |= part
            show(len(made), len(EXHIBITS))
    exhibits = {name: made[name] for name in EXHIBITS}
    page = papers.page(exhibits, simulator)
    report = papers.write(page, exhibits, simulator, folder)
    terminal.summarise(page, {"What does not reproduce in full": papers.doubts(exhibits)})
    terminal.say(f"The data are in {folder}. For each cause and correction, open {report}")
