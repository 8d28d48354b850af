from typing import Annotated

from typer import Option

from crowdabm.ui import options


def reproduce(
    seed: Annotated[int, Option(help="One seed gives one result.")] = 1,
    effort: Annotated[
        float, Option(help="Multiplies the tasks simulated. 4 halves the intervals.")
    ] = 1.0,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Regenerate both papers' figures, and test their claims."""
    from crowdabm.papers import EXHIBITS, Simulator
    from crowdabm.results import files
    from crowdabm.ui import terminal
    from crowdabm.ui.reports import papers

    simulator = Simulator(seed, effort)
    folder = out or files.new_folder("papers")
    files.check_free(folder, papers.FILES, overwrite)
    exhibits = {}
    with terminal.progress("Figures") as show:
        for name, make in EXHIBITS.items():
            exhibits[name] = make(simulator)
            show(len(exhibits), len(EXHIBITS))
    report = papers.write(exhibits, simulator, folder)
    doubts = papers.doubts(exhibits).drop(columns="holds for")
    terminal.show_table("What does not reproduce in full", doubts)
    terminal.say(papers.tally(exhibits))
    terminal.say(f"The data are in {folder}. Open {report}")
