from crowdabm.ui import options
lazy from crowdabm.experiments.audit import audit as audited
lazy from crowdabm.scenario.toml import format_value
lazy from crowdabm.ui import digest, terminal
lazy from crowdabm.ui.page import Page, step
lazy from crowdabm.ui.reports.next_step import repeated


def audit(
    file: options.ScenarioFile = None,
    changes: options.Changes = None,
    seed: options.Seed = None,
    plugins: options.Plugins = None,
) -> None:
    """Say whether a market's terms of pay can be gamed, and what would stop it."""
    options.load_plugins(plugins)
    scenario = options.load_scenario(file, changes, seed)

    found = audited(scenario)
    remedy = found.remedies[0][0] if found.remedies else {}
    changes = [*(changes or ()), *(f"{key}={format_value(new)}" for key, new in remedy.items())]
    next_step = step(
        "See what the first of those changes does to Pc and cost."
        if remedy
        else "See the Pc and cost that these terms give.",
        "run",
        *filter(None, [file]),
        *repeated("--set", changes),
        *repeated("--seed", None if seed is None else [seed]),
        *repeated("--plugin", plugins),
    )
    page = Page("An audit", [found.verdict], next_step, notes=found.notes)
    terminal.summarise(page, {"What each strategy earns": digest.strategies(found)})
